"""The user's arguments: X as named columns, the vectors beside it, and each column's role."""
