"""The adaptive prior: its own sampler for a Gaussian target, and its move in the general one."""
