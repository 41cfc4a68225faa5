"""Which features matter, in order, and how sure that order is."""
