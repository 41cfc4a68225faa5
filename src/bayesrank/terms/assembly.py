"""Build a design for each imputation, with the way back from its columns to the terms."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank.design import Credit, Design
from bayesrank.design.extended import extended
from bayesrank.terms.added import Added, Between, Levels, Pair
from bayesrank.terms.dataset import Dataset, Imputed, Terms
from bayesrank.terms.encoding import encode, supported, within_strata
from bayesrank.terms.filling import Filler
from bayesrank.terms.layout import Layout
from bayesrank.terms.shapes import curves_of
from bayesrank.terms.variables import Variables


def _is_ranked(added: Added) -> bool:
    return isinstance(added, Pair) and added.is_ranked


class Assembly:
    """All but pairs that are ranked are made orthogonal to the earlier terms of their features."""

    def __init__(self, variables: Variables, added: list[Added]) -> None:
        self.variables, self.weighting = variables, variables.weighting
        self.layout = Layout(variables, added)
        self.encoder = self.layout.encoder
        variables.require_memory(len(self.encoder.held))
        self._columns = list(self.encoder.expansions)
        #: (terms, others, matrix): subtracted for the fit, and then undone in the coefficients.
        self._projections: list[tuple[Array, Array, Array]] = []
        self._is_null = np.zeros(len(self.encoder.held), bool)
        self._first = self._learn()
        kept = [
            e for e in self.encoder.added if not self._is_null[self.encoder.places(e.terms)].all()
        ]
        self.parts = [each for each in kept if _is_ranked(each)]
        self.n_features = len(variables.feature_names) + len(self.parts)
        self.parts += [each for each in kept if not _is_ranked(each) and self.features_of(each)]

    def features_of(self, added: Added) -> list[int]:
        return sorted({int(self.variables.owners[j]) for j in added.columns} - {-1})

    def _learn(self) -> Array:
        """Centres, the filler and projections, from the first imputation. Gives its terms."""
        variables, encoder, layout = self.variables, self.encoder, self.layout
        values = (
            variables.imputed(self._columns, 0),
            variables.given(self._columns) | variables.context,
        )
        terms = encoder.column_terms(*values, variables.n_rows)
        gaps = np.isnan(terms)
        terms[gaps] = 0
        encoder.centres[encoder.held] = self.weighting.mean(terms) / self.weighting.mean(~gaps)
        if variables.in_place is not None:
            is_ranked = variables.owners[variables.table.survey.numbers] >= 0
            encoder.centres[encoder.first_terms[variables.ranked]] = variables.means[is_ranked]
        terms -= encoder.centres[encoder.held]
        terms[gaps] = 0
        columns = layout.columns[encoder.held]
        known, had_gaps = np.flatnonzero(columns >= 0), np.isin(columns, list(variables.fills[0]))
        had_gaps[encoder.places(layout.gap_terms)] = False
        if had_gaps.any():
            encoder.filler = Filler.fit(
                terms[:, known], encoder.held[known], columns[known], had_gaps[known]
            )
        for pair in encoder.pairs:
            encoder.centres[pair.terms] = self.weighting.mean(encoder.product_of(pair, terms))
        terms = encoder.completed(terms)
        for each in encoder.added:
            self._project(each, terms)
        return encoder.completed(terms)

    def _project(self, added: Added, terms: Array) -> None:
        places = self.encoder.places(added.terms)
        own = within_strata(terms[:, places], self.weighting)
        if not _is_ranked(added):
            beside = self.layout.terms_before(added)
            others = within_strata(terms[:, self.encoder.places(beside)], self.weighting)
            lengths = np.maximum(np.linalg.norm(others, axis=0), 1e-300)[:, None]
            projection = np.linalg.lstsq(others / lengths.T, own, rcond=1e-9)[0] / lengths
            own = own - others @ projection
            if added.is_chosen and not isinstance(added, Between):
                added.beside, added.projection = beside, projection.tolist()
            else:
                self._projections.append((places, self.encoder.places(beside), projection))
        if isinstance(added, Pair) and added.is_chosen:
            sides = [terms[:, self.encoder.places(side)] for side in added.side_terms]
            kept = supported(
                own / self.weighting.roots, sides, self.variables.table.outcome.family.weights
            )
            self._projections.append((places, places, np.eye(len(places)) - kept))
            own = own @ kept
        scale = np.abs(terms[:, places] + self.encoder.centres[added.terms]).max(axis=0)
        self._is_null[places] = np.abs(own / self.weighting.roots).max(axis=0) <= 1e-7 * scale
        if isinstance(added, Pair) and not added.is_chosen and self._is_null[places].all():
            within = "" if self.weighting.strata is None else " within strata"
            raise InputError(
                f"The pair {added.name!r} is constant{within}. Leave it out of interactions."
            )

    def _reported(self) -> Any:
        """Sparse (held term, held term): from the coefficients as fitted to those shown."""
        size, places = len(self.encoder.held), self.encoder.places
        mixing = sparse.eye_array(size, format="lil" if self.encoder.added else "csr")
        for own, beside, projection in self._projections:
            mixing[np.ix_(own, beside)] = (own[:, None] == beside) - projection.T
        mixing = mixing.tocsr()
        for each in self.encoder.added:
            if isinstance(each, Levels) and each.beside:
                # The levels' terms can take on any slope, and with the column's they are contrasts.
                slope, steps = (
                    self.encoder.first_terms[each.column],
                    np.subtract(each.values[1:], each.values[0]),
                )
                lacking = np.zeros(size)
                lacking[places([slope])] = 1
                lacking[places(each.terms)] = -np.array(each.projection[each.beside.index(slope)])
                row = sparse.csr_array((steps, places(each.terms), [0, len(steps)]), (1, size))
                mixing = mixing + sparse.csr_array((mixing @ lacking)[:, None]) @ row
        return mixing

    def _imputed(self, imputation: int, reported: Any) -> Imputed:
        variables, encoder, weighting = self.variables, self.encoder, self.weighting
        values = (
            variables.imputed(self._columns, imputation),
            variables.given(self._columns) | variables.context,
        )
        terms = encoder.terms_at(*values, variables.n_rows) if imputation else self._first
        shift = -weighting.mean(terms)
        for own, beside, projection in reversed(self._projections):
            terms[:, own] -= terms[:, beside] @ projection

        def part(ids: list[int]) -> Array:
            places = encoder.places(ids)
            return places[~self._is_null[places]]

        unranked = [
            each for each in encoder.added if not (_is_ranked(each) or self.features_of(each))
        ]
        adjusted = encoder.terms_of(variables.adjusted) + [
            t for each in unranked for t in each.terms
        ]
        adjusters = encode(terms, [part(adjusted)] if adjusted else [], weighting)
        root, parts = adjusters.values.shape[1] ** 0.5, [part(each.terms) for each in self.parts]
        if (design := variables.in_place) is None:
            features = map(variables.columns_of, range(len(variables.feature_names)))
            encoded = encode(
                terms, [part(encoder.terms_of(each)) for each in features] + parts, weighting
            )
            design, maps = Design.of(encoded.values, encoded.starts, weighting.weights), []
        else:
            held = [j for j in self._columns if variables.owners[j] >= 0]
            where = variables.owners[held], encoder.places(encoder.first_terms[held])
            shape = design.n_columns, len(encoder.held)
            maps = [sparse.csr_array((design.scale[where[0]], where), shape)]
            encoded = encode(terms, parts, weighting)
            design = extended(design, encoded.values, encoded.starts)
        to_terms = (
            sparse.vstack([*maps, encoded.to_terms, adjusters.to_terms * root], format="csr")
            @ reported
        )
        return Imputed(design, adjusters.values.T * root, to_terms, shift, to_terms)

    def dataset(self) -> Dataset:
        variables, encoder, outcome = self.variables, self.encoder, self.variables.table.outcome
        reported = self._reported()
        imputed = [self._imputed(m, reported) for m in range(len(variables.fills))]
        # Extra coefficients are recorded near unit size, so that single precision can hold them.
        units = np.sqrt((imputed[0].to_extras ** 2).sum(axis=0))
        units[units == 0] = 1
        for each in imputed if len(units) else ():
            each.to_extras = sparse.csr_array(each.to_extras @ sparse.diags_array(1 / units))
            each.shift = each.shift * units

        observed = variables.observed()
        pairs = [each for each in self.parts if isinstance(each, Pair) and each.is_ranked]
        terms = self.layout.terms(pairs, units)
        owners = np.where(self.layout.columns < 0, -1, terms.feature)[encoder.held]
        terms.unit *= outcome.spread
        if outcome.family.link.per_class:
            terms, owners = _for_each_class(
                terms, imputed, owners, self.n_features, outcome.classes or []
            )
        return Dataset(
            np.append(variables.feature_names, np.array([pair.name for pair in pairs], object)),
            outcome,
            encoder,
            imputed,
            terms,
            owners,
            curves_of(variables, encoder),
            list(variables.names[variables.adjusted]),
            Credit(self.n_features, [self.features_of(each) for each in self.parts[len(pairs) :]]),
            self.parts,
            np.append(np.ones(len(variables.feature_names)), [each.odds for each in self.parts]),
            np.append(
                observed,
                [
                    1 if e.kind == "gap" else observed[self.features_of(e)].prod()
                    for e in self.parts
                ],
            ),
        )


def _for_each_class(
    terms: Terms, imputed: list[Imputed], owners: Array, n_features: int, classes: list[str]
) -> tuple[Terms, Array]:
    """Give every term an extra coefficient in each class. Also gives the owners of those."""
    source, count = terms.source.copy(), len(classes)
    in_place = np.flatnonzero((source >= 0) & (source < n_features))
    features, source[in_place] = (
        source[in_place],
        n_features + len(owners) + np.arange(len(in_place)),
    )
    for each in imputed:
        ones = np.ones(len(features)), (features, np.arange(len(features)))
        chosen = sparse.csr_array(ones, (each.to_extras.shape[0], len(features)))
        each.to_extras = sparse.hstack([each.to_extras, chosen], format="csr")
        each.shift = np.append(each.shift, np.zeros(len(features)))
    sources = n_features + (source[:, None] - n_features) * count + np.arange(count)
    repeated = replace(
        Terms(*(np.repeat(values, count) for values in vars(terms).values())),
        names=np.array([f"{name}:{label}" for name in terms.names for label in classes], object),
        source=np.where(source[:, None] < 0, -1, sources).ravel(),
    )
    return repeated, np.append(owners, features).repeat(count)
