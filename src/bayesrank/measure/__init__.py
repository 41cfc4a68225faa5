"""Stage 5: coefficients become importances. Each measure is one file, and gives a `Measured`."""
