"""The target, and the columns that describe the study's design."""
