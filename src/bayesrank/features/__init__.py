"""A table becomes standardised columns, their groups and their names."""
