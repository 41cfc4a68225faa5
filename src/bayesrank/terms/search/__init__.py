"""Choose the curves, levels, gaps and pairs that the data show. docs/terms.md has the rules."""
