"""Choose the added terms that the data show. See docs/contributing/terms.md."""
