"""Models that are fitted in milliseconds, and the least squares that they all reduce to."""
