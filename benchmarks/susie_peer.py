"""susieR at its default settings. One R process fits all the data sets."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

CALL = """
a <- commandArgs(TRUE); setwd(a[1]); suppressMessages(library(susieR))
for (i in seq_len(as.integer(a[2])) - 1) {
  v <- readBin(paste0("data", i), "double", file.size(paste0("data", i)) / 8)
  d <- matrix(v[-1], v[1])
  fit <- suppressWarnings(suppressMessages(susie(d[, -1], d[, 1])))
  writeBin(as.vector(fit$pip), paste0("chances", i))
  writeLines(vapply(fit$sets$cs, function(s) paste(s - 1, collapse = " "), ""), paste0("sets", i))
}
"""


class Fit(NamedTuple):
    sets: list[list[int]]  # the 95% sets, as column numbers
    chances: np.ndarray  # each column's posterior inclusion probability


def susie_fits(datasets):
    """One for each pair of X and y."""
    with tempfile.TemporaryDirectory() as name:
        folder, count = Path(name), 0
        for count, (X, y) in enumerate(datasets, 1):
            np.concatenate([[len(y)], y, X.T.ravel()]).tofile(folder / f"data{count - 1}")
        (folder / "call.R").write_text(CALL)
        subprocess.run(
            ["Rscript", folder / "call.R", folder, str(count)],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            check=True,
        )
        pages = [(folder / f"sets{i}").read_text().splitlines() for i in range(count)]
        chances = [np.fromfile(folder / f"chances{i}") for i in range(count)]
    sets = [[list(map(int, line.split())) for line in page] for page in pages]
    return list(map(Fit, sets, chances))
