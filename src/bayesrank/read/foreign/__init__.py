"""Draws from other libraries' samplers."""
