"""Summary statistics become rows that have the same correlations."""
