"""Draws of coefficients become importances."""
