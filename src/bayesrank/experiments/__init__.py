"""Rerun the evidence: simulated designs, rival ranking methods, and the authors' experiments."""

from bayesrank.experiments._designs import (
    Dataset,
    friedman_data,
    linear_data,
    logistic_data,
    poisson_data,
)
from bayesrank.experiments._methods import METHODS, apply_methods
from bayesrank.experiments._run import run_experiments
from bayesrank.experiments._scores import top_x

__all__ = [
    "METHODS",
    "Dataset",
    "apply_methods",
    "friedman_data",
    "linear_data",
    "logistic_data",
    "poisson_data",
    "run_experiments",
    "top_x",
]
