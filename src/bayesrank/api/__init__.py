"""The library's front doors."""
