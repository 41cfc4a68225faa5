"""Which features matter, and whether any does."""
