"""The moves of a chain. Each is a kernel of the chain and one integer, and keeps the posterior."""
