"""A summary of a tall table's likelihood, on which chains need not read the rows."""
