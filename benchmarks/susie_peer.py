"""susieR's credible sets, at its default settings. One R process fits all the data sets."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

CALL = """
a <- commandArgs(TRUE); setwd(a[1]); suppressMessages(library(susieR))
for (i in seq_len(as.integer(a[2])) - 1) {
  v <- readBin(paste0("data", i), "double", file.size(paste0("data", i)) / 8)
  d <- matrix(v[-1], v[1])
  sets <- suppressMessages(susie(d[, -1], d[, 1]))$sets$cs
  writeLines(vapply(sets, function(s) paste(s - 1, collapse = " "), ""), paste0("sets", i))
}
"""


def susie_sets(datasets):
    """For each data set, its 95% sets as lists of column numbers."""
    with tempfile.TemporaryDirectory() as name:
        folder, count = Path(name), 0
        for count, data in enumerate(datasets, 1):
            np.concatenate([[len(data.y)], data.y, data.X.T.ravel()]).tofile(
                folder / f"data{count - 1}"
            )
        (folder / "call.R").write_text(CALL)
        subprocess.run(
            ["Rscript", folder / "call.R", folder, str(count)],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            check=True,
        )
        pages = [(folder / f"sets{i}").read_text().splitlines() for i in range(count)]
    return [[list(map(int, line.split())) for line in page] for page in pages]
