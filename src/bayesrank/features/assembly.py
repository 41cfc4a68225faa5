"""Build the designs from clean columns: in place if every feature is one plain column."""

import numpy as np
from scipy import sparse

from bayesrank._arrays import Array
from bayesrank._memory import require_memory
from bayesrank._notes import Notes
from bayesrank._workers import Workers
from bayesrank.design import Design
from bayesrank.design.weighting import Weighting, restandardised
from bayesrank.features.cleaning import Survey, describe_gaps
from bayesrank.features.columns import Columns, dense_values
from bayesrank.features.dataset import Curves, Dataset, Imputed, Terms
from bayesrank.features.encoder import Encoder
from bayesrank.features.encoding import KNOT_QUANTILES, Expansion, encode, spline_knots
from bayesrank.features.filling import Filler
from bayesrank.features.impute import IMPUTATIONS, impute
from bayesrank.features.outcome import Outcome
from bayesrank.features.roles import Request, Roles
from bayesrank.features.source import Source

CURVE_POINTS = 41


class Assembly:
    """`dense` are the numbers of the columns that are copied out, imputed and encoded."""

    def __init__(
        self,
        columns: Columns,
        survey: Survey,
        roles: Roles,
        source: Source,
        request: Request,
        weighting: Weighting,
    ) -> None:
        nonlinear, marks_gaps = request.nonlinear, request.missing == "indicator"
        self.weighting, self.means = weighting, survey.stats.mean.copy()
        self.columns, self.survey, self.names = columns, survey, source.names
        self.n_in_x = source.n_in_x
        is_adjusted = np.isin(survey.numbers, roles.adjust)
        self.ranked = survey.numbers[~is_adjusted]
        has_gaps = survey.gaps[~is_adjusted].any() and (
            marks_gaps or not columns.matrix.mean_fills_gaps
        )
        all_plain = len(self.ranked) == len(columns.plain)
        self.in_place = all_plain and not (has_gaps or nonlinear or roles.groups)
        is_dense = is_adjusted | (not self.in_place)
        self.dense, self.gaps = survey.numbers[is_dense], survey.gaps[is_dense]
        self.marked, self.gaps = self.gaps * marks_gaps, self.gaps * (not marks_gaps)
        self.adjusted = np.flatnonzero(is_adjusted[is_dense]).tolist()
        levels = [columns.others[j].levels if j in columns.others else None for j in self.dense]
        self.n_levels = np.array([len(each or ()) for each in levels], int)
        self._require_memory(nonlinear)
        self.table = dense_values(columns, self.dense)
        self.expansions = [
            Expansion(
                self.names[j],
                each,
                spline_knots(column, weighting.weights) if nonlinear and not each else None,
                columns.others[j].origin if j in columns.others else None,
            )
            for j, each, column in zip(self.dense, levels, self.table.T, strict=True)
        ]
        for v in np.flatnonzero(self.marked):
            self.expansions[v].fill = 0.0 if levels[v] else float(np.nanmean(self.table[:, v]))
        self.features = {} if self.in_place else self._features(roles)

    def _require_memory(self, nonlinear: bool) -> None:
        width = np.maximum(self.n_levels - 1, len(KNOT_QUANTILES) - 1 if nonlinear else 1).sum()
        copies = 2 * IMPUTATIONS + 3 if self.gaps.any() else 3
        require_memory(
            8.0 * self.survey.n_rows * width * copies,
            f"Encoding {self.survey.n_rows:,} rows and {width:,} columns",
            "Groups, categories, splines and imputation need dense copies of the data. Use fewer "
            "columns, or plain numbers with missing='drop', which are used in place.",
        )

    def _features(self, roles: Roles) -> dict[str, list[int]]:
        """Each feature's variables. A group stands where its first column does."""
        group_of = {j: name for name, members in roles.groups.items() for j in members}
        features: dict[str, list[int]] = {}
        for v, j in zip(np.searchsorted(self.dense, self.ranked), self.ranked, strict=True):
            features.setdefault(group_of.get(j, self.names[j]), []).append(int(v))
        return features

    def _design_in_place(self, workers: Workers, notes: Notes) -> Design:
        survey, is_ranked = self.survey, np.isin(self.survey.numbers, self.ranked)
        if (gaps := survey.gaps[is_ranked]).any():
            described = describe_gaps(self.names[self.ranked], gaps, survey.n_rows)
            text = f"Took each variant's mean genotype for {described}."
            notes.add("imputed", text, self.names[self.ranked[gaps > 0]])
        centre, scale = survey.stats.mean[is_ranked], survey.stats.squares[is_ranked] ** -0.5
        starts = np.arange(len(centre) + 1)
        design = Design(self.columns.matrix, self.columns.slots, centre, scale, starts)
        design, self.means[is_ranked] = restandardised(design, self.weighting, workers)
        return design

    def _encoded(self, table: Array, shared: Design | None) -> tuple[Imputed, Array]:
        """One completed table as a design, and the means of the terms of `dense`."""
        adjusted = [self.adjusted] if self.adjusted else []
        adjusters = encode(table, self.expansions, adjusted, self.weighting)
        root, centres = adjusters.values.shape[1] ** 0.5, adjusters.centres
        if shared is None:
            encoded = encode(table, self.expansions, list(self.features.values()), self.weighting)
            design = Design.of(encoded.values, encoded.starts, self.weighting.weights)
            is_linear = encoded.is_linear
            to_terms, centres = encoded.to_terms, centres + encoded.centres
        else:
            design, is_linear = shared, np.ones(shared.n_columns, bool)
            to_terms = sparse.csr_array((shared.n_columns, adjusters.to_terms.shape[1]))
        to_terms = sparse.vstack([to_terms, adjusters.to_terms * root], format="csr")
        shift = np.zeros(len(centres))
        gappy = np.flatnonzero(self.gaps)
        filled = {int(self.dense[v]): table[np.isnan(self.table[:, v]), v] for v in gappy}
        fixed = adjusters.values.T * root
        return Imputed(design, fixed, to_terms, is_linear, shift, filled), centres

    def _completed(
        self, outcome: Outcome, seed: np.random.SeedSequence, workers: Workers, notes: Notes
    ) -> list[Array]:
        if self.marked.any():
            described = describe_gaps(self.names[self.dense], self.marked, len(self.table))
            text = f"Marked {described}. Each such column's effect includes that of its gap."
            notes.add("gaps_marked", text, self.names[self.dense[self.marked > 0]])
        if not self.gaps.any():
            return [self.table]
        known = outcome.family.summaries()
        if "weights" in outcome.columns:  # they tell of how a row came to be sampled
            known = np.vstack([known, np.log(outcome.family.weights)])
        tables = impute(
            self.table, self.n_levels, known[np.ptp(known, axis=1) > 1e-9], seed, workers
        )
        notes.add(
            "imputed",
            f"Imputed {describe_gaps(self.names[self.dense], self.gaps, len(self.table))} "
            f"{len(tables)} times and pooled the results, so intervals allow for them.",
            self.names[self.dense[self.gaps > 0]],
        )
        return tables

    def build(
        self,
        outcome: Outcome,
        omitted: list[int],
        seed: np.random.SeedSequence,
        workers: Workers,
        notes: Notes,
    ) -> Dataset:
        """`omitted` columns, such as the target, get no place among the terms."""
        shared = self._design_in_place(workers, notes) if self.in_place else None
        tables = self._completed(outcome, seed, workers, notes)
        filler = Filler.fit(tables[0], self.expansions, self.gaps > 0)
        pairs = [self._encoded(tables.pop(0), shared) for _ in range(len(tables))]
        imputed, centres = [each for each, _ in pairs], np.mean([c for _, c in pairs], axis=0)
        # Extra coefficients are recorded near unit size, so that single precision can hold them.
        units = np.sqrt((imputed[0].to_extras ** 2).sum(axis=0))
        for each, own_centres in pairs if len(units) else ():
            each.to_extras = sparse.csr_array(each.to_extras @ sparse.diags_array(1 / units))
            each.shift = (centres - own_centres) * units

        owners = np.full(len(self.dense), -1)
        for feature, members in enumerate(self.features.values()):
            owners[members] = feature
        counts = np.ones(len(self.names), int)
        counts[omitted] = 0
        counts[self.dense] = [len(expansion.term_names) for expansion in self.expansions]
        names = self.names[self.ranked] if shared else np.array(list(self.features), object)
        extra_owners = np.repeat(owners, counts[self.dense])
        terms = self._terms(shared, len(names), extra_owners, units, counts)
        terms.unit *= outcome.spread
        encoder = self._encoder(counts, centres, filler)
        curves = self._curves(owners, encoder.first_terms[self.dense])
        if outcome.family.link.per_class:
            extra_owners = _for_each_class(terms, imputed, extra_owners, outcome.classes or [])
        adjusted = [self.expansions[v].name for v in self.adjusted]
        odds = np.ones(len(names))
        return Dataset(
            names, outcome, encoder, imputed, terms, extra_owners, curves, adjusted, odds
        )

    def _encoder(self, counts: Array, dense_centres: Array, filler: Filler) -> Encoder:
        """`counts` has the number of terms of every column."""
        used, firsts = self.survey.numbers, np.full(len(counts), -1)
        firsts[used] = (np.cumsum(counts) - counts)[used]
        centres = np.zeros(counts.sum())
        centres[firsts[used]] = self.means
        centres[np.isin(np.repeat(np.arange(len(counts)), counts), self.dense)] = dense_centres
        expansions = dict(zip(self.dense.tolist(), self.expansions, strict=True))
        return Encoder(self.names, self.n_in_x, firsts, expansions, centres, filler)

    def _terms(
        self, shared: Design | None, n_features: int, owners: Array, units: Array, counts: Array
    ) -> Terms:
        column, total = np.repeat(np.arange(len(counts)), counts), counts.sum()
        is_yes_no = np.isin(column, self.survey.numbers[self.survey.is_yes_no])
        terms = Terms(
            self.names[column], np.full(total, -1), np.zeros(total), np.full(total, -1), is_yes_no
        )
        places = np.flatnonzero(np.isin(column, self.dense))
        terms.names[places] = [name for each in self.expansions for name in each.term_names]
        terms.source[places] = n_features + np.arange(len(places))
        terms.unit[places], terms.feature[places] = units, owners
        if shared is not None:
            direct = np.flatnonzero(np.isin(column, self.ranked))
            terms.source[direct] = terms.feature[direct] = np.arange(n_features)
            terms.unit[direct] = shared.scale
        return terms

    def _curves(self, owners: Array, first_terms: Array) -> Curves:
        curved = [
            v for v, e in enumerate(self.expansions) if e.knots is not None and owners[v] >= 0
        ]
        grid = np.empty((len(curved), CURVE_POINTS))
        basis = np.empty((*grid.shape, len(KNOT_QUANTILES) - 1))
        for at, v in enumerate(curved):
            is_present, weights = ~np.isnan(self.table[:, v]), self.weighting.weights
            present, weights = (
                self.table[is_present, v],
                None if weights is None else weights[is_present],
            )
            grid[at] = np.linspace(present.min(), present.max(), CURVE_POINTS)
            terms = self.expansions[v].terms(np.append(grid[at], present))[:, : basis.shape[2]]
            basis[at] = terms[:CURVE_POINTS] - np.average(terms[CURVE_POINTS:], 0, weights)
        names = self.names[self.dense[curved]]
        return Curves(names, owners[curved], first_terms[curved], grid, basis)


def _for_each_class(
    terms: Terms, imputed: list[Imputed], owners: Array, classes: list[str]
) -> Array:
    """Give every term an extra coefficient in each class. Gives the owners of those."""
    n_features, count = imputed[0].design.n_features, len(classes)
    if (terms.source[terms.source >= 0] < n_features).any():  # columns used in place
        terms.source[terms.source >= 0] += n_features
        owners = np.append(np.arange(n_features), owners)
        for each in imputed:
            identity = sparse.eye_array(each.to_extras.shape[0], n_features)
            each.to_extras = sparse.hstack([identity, each.to_extras], format="csr")
            each.shift = np.append(np.zeros(n_features), each.shift)
    sources = n_features + (terms.source[:, None] - n_features) * count + np.arange(count)
    terms.source = np.where(terms.source[:, None] < 0, -1, sources).ravel()
    terms.names = np.array([f"{name}:{label}" for name in terms.names for label in classes], object)
    terms.unit, terms.feature = terms.unit.repeat(count), terms.feature.repeat(count)
    terms.is_yes_no = terms.is_yes_no.repeat(count)
    return owners.repeat(count)
