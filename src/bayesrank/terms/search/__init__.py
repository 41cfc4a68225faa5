"""Choose the curves, levels, gaps and pairs that the data show. See docs/contributing/terms.md."""
