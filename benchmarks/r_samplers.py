"""Samplers in R, on one core. Each gives its seconds, and draws as (chain, draw, column)."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

READ_DATA = """
a <- commandArgs(TRUE); setwd(a[1]); set.seed(as.integer(a[4])); draws <- as.integer(a[3])
d <- matrix(readBin("data", "double", file.size("data") / 8), as.integer(a[2]))
"""
CALL_BAYESREG = """
suppressMessages(library(bayesreg)); d <- as.data.frame(d)
if (a[5] == "logistic") d$V1 <- factor(d$V1)
took <- system.time(fit <- bayesreg(V1 ~ ., d, model = a[5], prior = a[6],
  n.samples = draws, burnin = draws %/% 10, thin = 1, n.cores = 1))
writeBin(c(took[["elapsed"]], as.vector(fit$beta)), "result")
"""
CALL_MHORSESHOE = """
sampler <- getExportedValue("Mhorseshoe", paste0(a[5], "_horseshoe"))
took <- system.time(fit <- sampler(d[, 1], d[, -1], burn = draws %/% 10, iter = draws, w = 1e-8))
writeBin(c(took[["elapsed"]], as.vector(t(fit$BetaSamples))), "result")
"""


def is_installed(package):
    check = ["Rscript", "-e", f"library({package})"]
    return shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode


def blas_of_r():
    """Times are fair only with a tuned BLAS, such as OpenBLAS."""
    return subprocess.check_output(["Rscript", "-e", "cat(sessionInfo()$BLAS)"], text=True)


def _run(call, X, y, draws, seed, *settings):
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([y, X]).T.tofile(Path(folder, "data"))
        Path(folder, "call.R").write_text(READ_DATA + call)
        subprocess.run(
            [
                "Rscript",
                Path(folder, "call.R"),
                folder,
                *map(str, [len(y), draws, seed, *settings]),
            ],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            check=True,
            stdout=subprocess.DEVNULL,
        )
        result = np.fromfile(Path(folder, "result"))
    return result[0], result[1:].reshape(1, draws, X.shape[1])


def run_bayesreg(X, y, family, prior, draws, seed):
    return _run(CALL_BAYESREG, X, y, draws, seed, family, prior.replace("horseshoe", "hs"))


def run_mhorseshoe(X, y, sampler, draws, seed):
    """`sampler` is "exact", or "approx", which leaves small columns out of the covariance.

    Mhorseshoe has our half-Cauchy τ and λ, but it has no intercept, does not scale the columns,
    and gives σ² an inverse-gamma(w/2, w/2) prior with w = 1. So that it samples our posterior, w is
    set near 0, the columns are given unit length, and the intercept is integrated out by rotating
    the data onto the n - 1 directions that are orthogonal to it.
    """
    contrasts = np.linalg.qr(np.ones((len(y), 1)), mode="complete")[0][:, 1:].T
    X, y = contrasts @ X, contrasts @ y
    lengths = np.linalg.norm(X, axis=0)
    seconds, coefs = _run(CALL_MHORSESHOE, X / lengths, y / y.std(), draws, seed, sampler)
    return seconds, coefs * y.std() / lengths
