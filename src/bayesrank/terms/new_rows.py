"""Replay a fit's encoding on new rows. No row's terms depend on another row, or on the target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes, warning
from bayesrank.design import DenseMatrix, Matrix, scan
from bayesrank.design.blocks import Block, DenseBlock, as_dense, standardise
from bayesrank.design.depth import Depth, weighted_totals
from bayesrank.design.relative import relative_logs, relative_matrix
from bayesrank.read.columns.dates import days_from_dates
from bayesrank.read.columns.in_use import matrix_of_frame
from bayesrank.read.columns.levels import POOLED, UNSEEN, level_codes
from bayesrank.read.columns.variable import Variable, check_finite, on_line, read_variable
from bayesrank.read.files.missing import AMONG_LABELS
from bayesrank.read.files.options import folded
from bayesrank.read.inputs.source import Source
from bayesrank.terms.encoder import Encoder, Values
from bayesrank.terms.encoding import Expansion
from bayesrank.terms.term import Contrasts, added_of, cells_key


def read_numbers(column: pd.Series, source: Source, fitted: Expansion | None = None) -> Array:
    """A column that held numbers or dates in the fit."""
    fitted = fitted or Expansion("")
    if column.isna().all():
        return np.full(len(column), np.nan)
    variable = read_variable(column, fitted.origin is not None, source.place, Notes())
    if fitted.origin is not None:
        variable = days_from_dates(variable, fitted.origin, fitted.date_format)
    elif variable.levels and variable.levels != ["False", "True"]:
        raise InputError(
            f"Column {variable.name!r} held numbers when the model was fitted, but here it has "
            f"{listing(variable.levels, 3)}. Correct it, or make it missing."
        )
    check_finite(variable, source.place)
    return variable.values


def _read_codes(column: pd.Series, levels: list[str], notes: Notes) -> Array:
    cell_of_row, distinct = pd.factorize(column)
    cells = list(distinct)
    codes = np.array([*level_codes(cells, levels), np.nan])
    codes[[k for k in np.flatnonzero(codes == UNSEEN) if str(cells[k]).strip() in AMONG_LABELS]] = (
        np.nan
    )
    if levels[-1] == POOLED:
        codes[codes == UNSEEN] = len(levels) - 1
    if unseen := [cells[k] for k in np.flatnonzero(codes == UNSEEN)]:
        rows = counted(int((codes[cell_of_row] == UNSEEN).sum()), "row")
        text = (
            f"Column {column.name!r} has levels that the model never saw, in {rows}: "
            f"{listing(unseen)}. They got the column's average effect."
        )
        notes.extend([warning("unseen_level", text, [str(column.name)])])
    return codes[cell_of_row]


def _note_missing(name: str, notes: Notes) -> None:
    after = ", from the row's other values or the column's mean."
    notes.about("imputed", name, "Filled in missing values of", after)


@dataclass
class _Plain:
    """Columns of numbers that are one term each, and stay where they are."""

    matrix: Matrix
    slots: Array
    columns: Array  # their numbers in the fit


def _find(encoder: Encoder, source: Source) -> Array:
    """Where each column that the model reads is in `source`."""
    used = encoder.first_terms >= 0
    if encoder.depth is not None:
        used[encoder.depth.counts], used[encoder.depth.column] = True, False
    if np.array_equal(source.names, encoder.columns):
        return np.arange(len(used))
    places = pd.Index(source.names).get_indexer(pd.Index(encoder.columns))
    if (used & (places < 0)).any():  # as in `rank`, case and spaces need not match
        spare = np.setdiff1d(np.arange(len(source.names)), places)
        alike = pd.Series(spare, [folded(name) for name in source.names[spare]])
        alike = alike[~alike.index.duplicated(keep=False)]
        for j in np.flatnonzero(used & (places < 0)):
            places[j] = alike.get(folded(encoder.columns[j]), -1)
    if len(absent := np.flatnonzero(used & (places < 0))):
        beside = ""
        if absent[-1] >= encoder.n_in_x:
            beside = " Values that were given in adjust can be given in predict's adjust."
        raise InputError(
            f"The new rows lack {counted(len(absent), 'column')} that the model needs: "
            f"{listing(list(encoder.columns[absent]))}.{beside}"
        )
    return places


def _numbers(encoder: Encoder, source: Source, places: Array, sizes: Array, j: int) -> Array:
    depth = encoder.depth
    if depth is not None and j == depth.column:
        return np.log(sizes)
    cells = read_numbers(source.series(places[j]), source, encoder.expansions[j])
    if depth is None:
        return cells
    return relative_logs(cells[:, None], sizes, np.array([j in depth.counts]))[:, 0]


def _held(
    encoder: Encoder, source: Source, places: Array, sizes: Array, context: Values, notes: Notes
) -> Array:
    """(row, held term), centred and with missing values filled.

    `context` may also have a column's values, which then replace those of `source`.
    """
    values, context = {}, dict(context)
    for j, expansion in encoder.expansions.items():
        if j in context:
            values[j] = context[cells_key(j)] = context[j]
        elif expansion.levels is None:
            cells = context[cells_key(j)] = _numbers(encoder, source, places, sizes, j)
            values[j] = on_line(cells, expansion.missing_codes, expansion.bounds)
        else:
            values[j] = _read_codes(source.series(places[j]), expansion.levels, notes)
        if expansion.fill is None and np.isnan(values[j]).any():
            _note_missing(expansion.name, notes)
    centred = (
        encoder.column_terms(values, {**values, **context}, source.n_rows)
        - encoder.centres[encoder.held]
    )
    for j, expansion in encoder.expansions.items():
        if expansion.levels is not None:
            contrasts = [e for e in added_of(j, encoder.added) if isinstance(e, Contrasts)]
            own = encoder.terms_of([j]) + [term for each in contrasts for term in each.terms]
            centred[np.ix_(values[j] == UNSEEN, encoder.places(own))] = 0
    known = encoder.places(encoder.filler.known)
    centred[:, known] = encoder.filler.fill(centred[:, known])
    return encoder.completed(np.nan_to_num(centred))


def _plain(source: Source, places: Array, columns: Array) -> Iterator[_Plain]:
    is_numeric = np.zeros(len(source.names), bool)
    kinds = [getattr(dtype, "kind", "O") in "iuf" for dtype in source.frame.dtypes]
    is_numeric[source.n_in_matrix : source.n_in_x] = kinds

    def part(matrix: Matrix, chosen: Array, slots: Array | None = None) -> _Plain:
        return _Plain(matrix, np.arange(len(chosen)) if slots is None else slots, chosen)

    in_matrix = places[columns] < source.n_in_matrix
    if source.matrix is not None and in_matrix.any():
        yield part(source.matrix, columns[in_matrix], places[columns[in_matrix]])
    if len(numeric := columns[is_numeric[places[columns]]]):
        frame = source.frame.iloc[:, places[numeric] - source.n_in_matrix]
        yield part(matrix_of_frame(frame), numeric)
    if len(others := columns[~in_matrix & ~is_numeric[places[columns]]]):
        values = [read_numbers(source.series(j), source) for j in places[others]]
        yield part(DenseMatrix(np.column_stack(values)), others)


def _sizes(encoder: Encoder, depth: Depth, source: Source, places: Array) -> Array:
    totals = np.zeros((2, source.n_rows, 1))
    for part in _plain(source, places, depth.counts):
        stats = scan(part.matrix)
        is_wrong = ((stats.low < 0) | stats.infinite)[part.slots]
        for name in encoder.columns[part.columns[is_wrong]][:1]:
            raise InputError(
                f"Column {name!r} held counts when the model was fitted, but here it has a "
                "negative or infinite value. Give the raw counts."
            )
        at = np.searchsorted(depth.counts, part.columns)
        totals += weighted_totals(part.matrix, part.slots, depth.weights[at, None], depth.means[at])
    return depth.sizes(totals)


def _relative(part: _Plain, depth: Depth, sizes: Array) -> _Plain:
    is_count = np.zeros(part.matrix.shape[1], bool)
    is_count[part.slots] = np.isin(part.columns, depth.counts)
    return replace(part, matrix=relative_matrix(part.matrix, sizes, is_count))


class NewRows:
    def __init__(self, encoder: Encoder, source: Source, notes: Notes, context: Values) -> None:
        """`context` has what some added terms need beside their column."""
        self.encoder, self.source, self.notes = encoder, source, notes
        places = self._places = _find(encoder, source)
        plain = np.setdiff1d(np.flatnonzero(encoder.first_terms >= 0), list(encoder.expansions))
        self.plain, sizes = list(_plain(source, places, plain)), np.ones(source.n_rows)
        if (depth := encoder.depth) is not None:
            sizes = _sizes(encoder, depth, source, places)
            self.plain = [_relative(part, depth, sizes) for part in self.plain]
        self._held_given = partial(_held, encoder, source, places, sizes, notes=notes)
        self.held, self._context = self._held_given(context), context

    def changes(self, j: int) -> dict[str, Array]:
        """In the held terms: from a column's reference to each other level, or for each unit."""
        expansion, count = self.encoder.expansions[j], self.source.n_rows

        def at(values: Array | float) -> Array:
            return self._held_given({**self._context, j: np.full(count, values, float)})

        if expansion.levels is not None:
            first = at(0)
            return {name: at(k) - first for k, name in enumerate(expansion.levels) if k}
        own = read_numbers(self.source.series(self._places[j]), self.source, expansion)
        own = np.nan_to_num(own, nan=self.encoder.centres[self.encoder.first_terms[j]])
        step = 1e-4 * (np.abs(own).max() or 1.0)
        return {expansion.name: (at(own + step) - at(own - step)) / (2 * step)}

    def _checked(self, cells: Any, names: Array) -> Any:
        if np.isfinite(cells.data if sparse.issparse(cells) else cells).all():
            return cells
        cells = as_dense(cells)
        for name in names[np.isinf(cells).any(axis=0)]:
            column = self.source.series(self.source.find(name, "predict"))
            check_finite(Variable(name, column.to_numpy(float, na_value=np.nan)), self.source.place)
        for name in names[np.isnan(cells).any(axis=0)]:
            _note_missing(name, self.notes)
        return cells

    def blocks(self, rows: slice) -> Iterator[tuple[Array, Block]]:
        """Some terms' numbers and their centred values, until all that the model uses are given."""
        yield self.encoder.held, DenseBlock(self.held[rows])
        for part in self.plain:
            for span in part.matrix.column_spans(part.slots):
                names, terms = (
                    each[part.columns[span]]
                    for each in (self.encoder.columns, self.encoder.first_terms)
                )
                cells = self._checked(part.matrix.read(rows, part.slots[span]), names)
                centres = self.encoder.centres[terms]
                block = standardise(cells, centres, np.ones(len(centres)), np.float64, fills=True)
                yield terms, block

    def gaps(self) -> dict[int, Array]:
        """By column, the rows whose value was filled in, once `blocks` has given them all."""
        names = [name for note in self.notes if note.kind == "imputed" for name in note.columns]
        columns = np.flatnonzero(pd.Index(self.encoder.columns).isin(names)).tolist()
        return {j: self.source.series(self._places[j]).isna().to_numpy() for j in columns}

    def combined(self, coefs: Array) -> Array:
        """(k, row), from (k, term) coefficients."""
        return np.sum(
            [block.combine(coefs[:, terms]) for terms, block in self.blocks(slice(None))], axis=0
        )
