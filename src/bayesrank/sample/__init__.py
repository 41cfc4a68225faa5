"""Stage 3: terms, a family and a prior become draws. The chains are in `samplers`."""
