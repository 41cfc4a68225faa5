"""Hold new rows to the units and the alleles of the fit."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes
from bayesrank.design import GenotypeMatrix
from bayesrank.read.columns.variable import read_variable
from bayesrank.read.inputs.alleles import orientations
from bayesrank.read.inputs.source import Source
from bayesrank.results.predictor import Predictor

FRACTIONS = {"%", "‰"}  # without its sign, 0.8 may be 80% or 0.8%


def check_units(predictor: Predictor, source: Source) -> None:
    encoder, fitted = predictor.encoder, predictor.habits.units
    texts = [str(name) for name, kind in source.frame.dtypes.items() if kind.kind == "O"]
    labels = {each.name for each in encoder.expansions.values() if each.levels or each.origin}
    used = set(encoder.columns[encoder.first_terms >= 0]) - labels
    for name in sorted(used & {*fitted, *source.habits.units, *texts} & source.by_name.keys()):
        column, unit = source.series(source.by_name[name]), source.habits.units.get(name, "")
        unit = unit or read_variable(column, False, source.place, Notes()).unit
        both = {fitted.get(name, ""), unit}
        if column.notna().any() and len(both) > 1 and ("" not in both or both & FRACTIONS):
            before, now = (
                f"in {each}" if each else "with no unit" for each in (fitted.get(name), unit)
            )
            raise InputError(
                f"Column {name!r} was written {before} when the model was fitted, and here it is "
                f"{now}. Write it as it was then."
            )


def _recounted(decode: Any, is_swapped: Array, rows: Array, columns: Array) -> Array:
    counts = decode(rows, columns)
    return np.where(is_swapped[columns] & (counts >= 0), 2 - counts, counts).astype(np.int8)


def align_alleles(predictor: Predictor, source: Source, notes: Notes) -> None:
    """PLINK counts the rarer allele, which can be another in a new file."""
    fitted, encoder, matrix = predictor.habits.alleles, predictor.encoder, source.matrix
    if not fitted or not isinstance(matrix, GenotypeMatrix):
        return
    places = pd.Index(source.names[: source.n_in_matrix]).get_indexer(
        pd.Index(encoder.columns[: len(fitted)])
    )
    used = np.flatnonzero((places >= 0) & (encoder.first_terms[: len(fitted)] >= 0))
    old, new = np.array(fitted)[used], np.array(source.habits.alleles)[places[used]]
    if not (differ := old != new).any():
        return
    (first, second), own = (np.char.partition(each[differ], " ")[:, ::2].T for each in (old, new))
    signs, places = orientations(own[0], own[1], first, second), places[used][differ]
    if (strange := signs == 0).any():
        raise InputError(
            f"The alleles of {listing(list(source.names[places[strange]]))} are not those that the "
            "model was fitted to. Check that both files are of one genome build."
        )
    is_swapped = np.zeros(matrix.shape[1], bool)
    is_swapped[places] = signs < 0
    if count := int(is_swapped.sum()):
        source.matrix = GenotypeMatrix(
            partial(_recounted, matrix.decode, is_swapped), matrix.rows, matrix.shape[1]
        )
        notes.add(
            "alleles", f"Counted the other allele of {counted(count, 'variant')}, as the fit did."
        )
