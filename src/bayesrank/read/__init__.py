"""Stage 1: a file or a frame becomes typed, clean columns and an outcome."""
