"""Find how the rows depend on each other. See docs/contributing/terms.md."""
