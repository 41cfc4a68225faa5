"""Stage 6: importances become ranks, signals and the shortlist."""
