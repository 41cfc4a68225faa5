"""A file becomes a data frame, with notes on all that was dropped or guessed."""

from bayesrank.read.files.options import ReadOptions
from bayesrank.read.files.reading import read_table

__all__ = ["ReadOptions", "read_table"]
