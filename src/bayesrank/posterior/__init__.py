"""Terms, a family and a prior become draws. The algorithms are in `samplers`."""
