"""Weka's ARFF files, which declare their columns above the data."""

import io
from typing import Any

import pandas as pd

from bayesrank._support.errors import InputError
from bayesrank._support.notes import Log
from bayesrank.read.files.encoding import normalised
from bayesrank.read.files.options import ReadOptions


def read_arff(data: bytes, options: ReadOptions, notes: Log) -> tuple[pd.DataFrame, Any]:
    from scipy.io import arff

    text = normalised(data, options.encoding, notes).decode()
    try:
        rows, about = arff.loadarff(io.StringIO(text))
    except (NotImplementedError, ValueError, IndexError, arff.ArffError) as error:
        raise InputError(
            f"The file is ARFF, of which only full rows of numbers, dates and ASCII labels are "
            f"read ({error}). Convert it with Weka: java weka.core.converters.CSVSaver -i FILE "
            "-o table.csv."
        ) from error
    frame = pd.DataFrame(rows)
    for name in about.names():
        kind, levels = about[name]
        if kind == "nominal":
            places = pd.Index(levels).get_indexer(pd.Index(frame[name].str.decode("ascii")))
            frame[name] = pd.Categorical.from_codes(places, pd.Index(levels))
    return frame, {}
