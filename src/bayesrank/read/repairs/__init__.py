"""Rows, cells and columns that cannot be used as they are."""
