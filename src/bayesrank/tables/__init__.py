"""A file becomes a data frame, with notes on all that was dropped or guessed."""

from bayesrank.tables.options import ReadOptions
from bayesrank.tables.reading import read_table

__all__ = ["ReadOptions", "read_table"]
