"""The public data sets as (X, y). BAYESRANK_DATA names their folder."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

TABLES = {
    "diabetes": ("paper/diabetes.data", "\t", "Y"),
    "crime": ("paper/communities_319.csv", ",", "ViolentCrimesPerPop"),
    "riboflavin": ("wide/riboflavin.csv.gz", ",", "y"),
    "golub": ("wide/golub.csv.gz", ",", "y"),
}


def load(name):
    folder = Path(os.environ.get("BAYESRANK_DATA") or sys.exit(f"Set BAYESRANK_DATA for {name}."))
    if name == "mice":
        with np.load(folder / "wide/mice.npz") as archive:
            return archive["X"], archive["y"]
    file, separator, target = TABLES[name]
    frame = pd.read_csv(folder / file, sep=separator)
    return frame.drop(columns=target).astype(float), frame[target].to_numpy(float)
