"""The clean table as the terms see it: each column's values, own terms and feature."""

import copy
from dataclasses import replace
from itertools import product

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.memory import require_memory
from bayesrank._support.notes import Notes
from bayesrank._support.thresholds import MANY_COLUMNS
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.design.weighting import Weighting, restandardised
from bayesrank.read.columns.in_use import dense_values
from bayesrank.read.columns.levels import level_counts
from bayesrank.read.columns.scales import FEWEST_STEPS
from bayesrank.read.columns.variable import Variable
from bayesrank.read.incomplete import describe_missing
from bayesrank.read.outcome.target import Outcome
from bayesrank.read.table import Table
from bayesrank.terms.coded import is_tall
from bayesrank.terms.encoder import Values
from bayesrank.terms.encoding import Expansion
from bayesrank.terms.impute.chained import IMPUTATIONS, impute
from bayesrank.terms.impute.related import first_in_unit, unit_columns, unit_predictors
from bayesrank.terms.term import CLUSTER, cells_key


def _scores(variable: Variable) -> list[float] | None:
    """An answer that is off the scale stands at the mean, where it has no say in the trend."""
    levels, scale = variable.levels or [], variable.scale or []
    is_on_scale = np.isin(levels, scale) if scale else np.zeros(0, bool)
    if is_on_scale.sum() < FEWEST_STEPS:  # the rows of a fold may lack some
        return None
    scores = np.array([scale.index(label) if label in scale else 0.0 for label in levels], float)
    if not is_on_scale.all():
        scores[~is_on_scale] = np.average(scores, weights=level_counts(variable) * is_on_scale)
    return scores.tolist()


class Variables:
    """`dense` are the numbers of the columns that are copied out, imputed and encoded.

    `in_place` has the others, which are `plain`. They are the first features, and are all the
    plain columns if those are very many or on a cluster, or if no other is ranked.
    """

    def __init__(self, table: Table, marks_missing: bool, workers: Workers, notes: Notes) -> None:
        self.table, self.marks_missing, self.names = table, marks_missing, table.rows.source.names
        columns, profile, roles = table.rows.columns, table.profile, table.rows.roles
        study = table.outcome.study
        self.n_rows = profile.n_rows
        self.weighting = Weighting(study.weights if study.is_weighted else None, study.strata)
        is_adjusted = np.isin(profile.numbers, roles.adjust)
        self.ranked = profile.numbers[~is_adjusted]
        self.adjusted = profile.numbers[is_adjusted].tolist()
        has_missing = profile.n_missing[~is_adjusted].any() and (
            marks_missing or not columns.matrix.mean_fills_missing
        )
        # An adjusted column's imputation needs the features that it confounds.
        has_missing |= profile.n_missing.any() and table.is_cheap_to_copy
        n_given = np.count_nonzero(self.ranked != getattr(table.rows.depth, "column", -1))
        is_worth_it = len(columns.plain) == n_given or len(columns.plain) > MANY_COLUMNS
        if columns.matrix.is_remote:  # unless the indicators beside it would be the larger
            n_levels = sum(len(each.levels or ()) for each in columns.others.values())
            is_worth_it |= n_levels <= len(columns.plain)
        stays = is_worth_it and not (has_missing or roles.groups)
        self.plain = columns.plain if stays else columns.plain[:0]
        is_dense = ~np.isin(profile.numbers, self.plain)
        self.ranked = np.append(self.plain, profile.numbers[is_dense & ~is_adjusted])
        self.dense, self.n_missing = profile.numbers[is_dense], profile.n_missing[is_dense]
        self.n_levels = np.array([len(self._levels(j) or ()) for j in self.dense], int)
        #: For each dense column, whether missing values get an indicator, and are not imputed.
        self.is_marked = marks_missing | np.isin(self.dense, list(table.rows.marked))
        self.is_marked &= self.n_missing > 0
        self.can_be_coded = (
            not (stays or columns.matrix.mean_fills_missing) and study.strata is None
        )
        n_terms = np.maximum(self.n_levels - 1, 1).sum()
        is_coded = self.can_be_coded and is_tall(self.n_rows, n_terms)
        self.require_memory(len(self.dense) if is_coded else n_terms)
        self._marked = set(self.dense[self.is_marked].tolist())
        self.cells = dense_values(columns, self.dense)
        self._given = dict(zip(self.dense.tolist(), self.cells.T, strict=True))
        #: For each imputation, the values that stand in for each column's missing ones.
        self.fills: list[dict[int, Array]] = [{}]
        #: What some added terms need beside their column.
        self.context = {} if study.clusters is None else {CLUSTER: study.clusters}
        for j, variable in columns.others.items():
            if variable.suspects is not None:
                self.context[cells_key(j)] = variable.suspects.cells
        self.of_units = np.empty(0, int)  # the places in `dense` of those with one value a unit
        self.in_place: Design | None = None
        if stays:
            self.in_place, self.plain_means = self._design_in_place(~is_dense, workers, notes)
        # A group stands where its first column does.
        group_of = {j: name for name, members in roles.groups.items() for j in members}
        features: dict[str, list[int]] = {}
        for j in [] if stays else self.ranked.tolist():
            features.setdefault(group_of.get(j, self.names[j]), []).append(j)
        self.feature_names = self.names[self.ranked] if stays else np.array(list(features), object)
        self._members, self.owners = list(features.values()), np.full(len(self.names), -1)
        self.owners[self.ranked] = np.arange(len(self.ranked))
        for feature, members in enumerate(self._members):
            self.owners[members] = feature

    def with_outcome(self, outcome: Outcome) -> "Variables":
        """Of the same rows, weights and clusters."""
        changed = copy.copy(self)
        changed.table = replace(self.table, outcome=outcome)
        return changed

    def with_fills(self, fills: list[dict[int, Array]]) -> "Variables":
        changed = copy.copy(self)
        changed.fills = fills
        return changed

    def require_memory(self, width: int) -> None:
        copies = IMPUTATIONS + 4 if self.n_missing.any() and not self.marks_missing else 3
        require_memory(
            8.0 * self.n_rows * width * copies,
            f"Encoding {self.n_rows:,} rows and {width:,} columns",
            "Groups, categories, curves and imputation need dense copies of their columns. Use "
            "fewer, or plain numbers with missing='drop', which are used in place.",
        )

    def _design_in_place(
        self, is_plain: Array, workers: Workers, notes: Notes
    ) -> tuple[Design, Array]:
        """With its columns' means."""
        profile, columns = self.table.profile, self.table.rows.columns
        if (n_missing := profile.n_missing[is_plain]).any():
            described = describe_missing(self.names[self.plain], n_missing, profile.n_rows)
            text = f"Took each variant's mean genotype for {described}."
            notes.add("imputed", text, self.names[self.plain[n_missing > 0]])
        centre, scale = profile.stats.mean[is_plain], profile.stats.squares[is_plain] ** -0.5
        design = Design(columns.matrix, columns.slots, centre, scale, np.arange(len(centre) + 1))
        return restandardised(design, self.weighting, workers)

    def _levels(self, j: int) -> list[str] | None:
        return getattr(self.table.rows.columns.others.get(j), "levels", None)

    def expansion(self, j: int) -> Expansion:
        fill = None
        if j in self._marked:
            fill = 0.0 if self._levels(j) else float(np.nanmean(self._given[j]))
        if v := self.table.rows.columns.others.get(j):
            fill = v.fill if fill is None else fill
            line = v.missing_codes, v.bounds, _scores(v)
            return Expansion(v.name, v.levels, v.origin, fill, v.date_format, *line)
        return Expansion(self.names[j], fill=fill)

    def columns_of(self, feature: int) -> list[int]:
        return self._members[feature] if self._members else [int(self.ranked[feature])]

    def with_siblings(self, columns: list[int]) -> list[int]:
        """With the other columns of any group that they are in."""
        each = ([j] if self.owners[j] < 0 else self.columns_of(self.owners[j]) for j in columns)
        return list(dict.fromkeys(j for members in each for j in members))

    def given(self, columns: list[int], rows: Array | None = None) -> dict[int, Array]:
        """With NaN for missing values. Whole columns that had to be read are kept."""
        unread, source = [j for j in columns if j not in self._given], self.table.rows.columns
        read = {}
        if unread := sorted(unread):
            values = dense_values(
                source if rows is None else source.on_rows(rows), np.array(unread)
            )
            read = dict(zip(unread, values.T, strict=True))
        if rows is None:
            self._given |= read
        return {
            j: self._given[j][slice(None) if rows is None else rows]
            for j in columns
            if j not in read
        } | read

    def imputed(self, columns: list[int], imputation: int) -> Values:
        values = dict(self.given(columns))
        for j in values.keys() & self.fills[imputation]:
            values[j] = values[j].copy()
            values[j][np.isnan(values[j])] = self.fills[imputation][j]
        return values

    def _fill_from_units(self, codes: Array, notes: Notes) -> None:
        incomplete = np.flatnonzero(self.n_missing * ~self.is_marked)
        self.of_units = incomplete[unit_columns(self.cells[:, incomplete], codes)]
        for v in self.of_units:
            self.cells[:, v] = first_in_unit(self.cells[:, v], codes)
            if (left := np.isnan(self.cells[:, v]).sum()) < self.n_missing[v]:
                before = (
                    "Filled missing values from rows of the same unit, within which there is no "
                    "change, in"
                )
                notes.about("imputed", self.names[self.dense[v]], before)
            self.n_missing[v] = left

    def impute(self, seed: np.random.SeedSequence, workers: Workers, notes: Notes) -> None:
        outcome, codes = self.table.outcome, self.table.outcome.study.related
        if codes is not None and self.n_missing.any() and not self.marks_missing:
            self._fill_from_units(codes, notes)
        if self.is_marked.any():
            described = describe_missing(
                self.names[self.dense], self.n_missing * self.is_marked, self.n_rows
            )
            why = "" if self.marks_missing else ", as imputing them would be guesswork"
            text = f"Marked {described}{why}. Each such column's effect includes being missing."
            notes.add("gaps_marked", text, self.names[self.dense[self.is_marked]])
        if not len(incomplete := np.flatnonzero(self.n_missing * ~self.is_marked)):
            return
        described = describe_missing(
            self.names[self.dense], self.n_missing * ~self.is_marked, self.n_rows
        )
        cells = self.cells.copy() if self.is_marked.any() else self.cells
        for v in np.flatnonzero(self.is_marked):
            cells[:, v] = self.expansion(int(self.dense[v])).filled(cells[:, v])
        known = outcome.family.summaries(outcome.response.target, outcome.study)
        if codes is not None:
            varying = np.setdiff1d(incomplete[self.n_levels[incomplete] < 3], self.of_units)
            known = np.vstack([known, unit_predictors(known, self.cells[:, varying], codes)])
        if "weights" in outcome.columns:  # they tell of how a row came to be sampled
            known = np.vstack([known, np.log(outcome.study.weights)])
        tables = impute(cells, self.n_levels, known[np.ptp(known, axis=1) > 1e-9], seed, workers)
        for each, v in product(tables, self.of_units):
            assert codes is not None
            each[:, v] = first_in_unit(each[:, v], codes)
        self.fills = [
            {int(self.dense[v]): each[np.isnan(self.cells[:, v]), v] for v in incomplete}
            for each in tables
        ]
        text = f"Imputed {described} {len(tables)} times and pooled the results, so intervals "
        text += "allow for them."
        notes.add("imputed", text, self.names[self.dense[incomplete]])

    def observed(self) -> Array:
        """For each feature, the mean share of its columns' values that were not imputed."""
        lost = np.zeros(len(self.feature_names))
        for j, values in self.fills[0].items():
            if (feature := self.owners[j]) >= 0:
                lost[feature] += len(values) / self.n_rows / len(self.columns_of(feature))
        return 1 - lost
