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


def data_file(name):
    folder = os.environ.get("BAYESRANK_DATA") or sys.exit(f"Set BAYESRANK_DATA for {name}.")
    return Path(folder, name)


def load(name):
    if name == "mice":
        with np.load(data_file("wide/mice.npz")) as archive:
            return archive["X"], archive["y"]
    file, separator, target = TABLES[name]
    frame = pd.read_csv(data_file(file), sep=separator)
    return frame.drop(columns=target).astype(float), frame[target].to_numpy(float)
