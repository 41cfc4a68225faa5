"""Summary statistics and their correlations become rows."""
