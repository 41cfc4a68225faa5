"""Exact ridge, Markov chains for everything else, and the checks of their convergence."""
