"""Draws are spread out until they hold though the model's noise is wrong."""
