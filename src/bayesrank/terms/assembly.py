"""Build a design for each imputation, with the way back from its columns to the terms."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.workers import SERIAL, Workers
from bayesrank.design import Credit, Design
from bayesrank.design.coded import CodedMatrix
from bayesrank.design.extended import extended, extended_order
from bayesrank.design.weighting import Weighting
from bayesrank.terms.coded import CodedTerms, is_tall
from bayesrank.terms.dataset import Dataset, Imputed
from bayesrank.terms.encoder import Encoder, Values
from bayesrank.terms.encoding import Encoded, combined, encode, supported, within_strata
from bayesrank.terms.filling import Filler
from bayesrank.terms.layout import Layout
from bayesrank.terms.predictors import by_predictor
from bayesrank.terms.shapes import curves_of
from bayesrank.terms.term import Levels, Logarithm, OfCells, Pair, Term
from bayesrank.terms.variables import Variables


class _Encoded(NamedTuple):
    """One imputation."""

    parts: Encoded
    adjusters: Encoded
    shift: Array
    coded: CodedTerms | None  # if so, the values above are those of its made rows

    @property
    def widths(self) -> list[Array]:
        return [np.diff(self.parts.starts), np.diff(self.adjusters.starts)]


def _is_ranked(added: Term) -> bool:
    return isinstance(added, Pair) and added.is_ranked


def _rotation(line: Array, logarithm: Array, bend: Array) -> Array:
    """From a line and the `bend` that its logarithm adds, to that logarithm and the remainder."""
    slope = line @ logarithm / (line @ line)
    return np.array([[slope, bend @ bend / (line @ line)], [1, -slope]])


class Assembly:
    """All but pairs that are ranked are made orthogonal to the earlier terms of their features."""

    def __init__(self, variables: Variables, added: list[Term], workers: Workers) -> None:
        self.variables, self.weighting, self._workers = variables, variables.weighting, workers
        self.layout = Layout(variables, added)
        self.encoder = self.layout.encoder
        count, study = len(self.encoder.held), variables.table.outcome.study
        self._weights = study.weights
        #: If so, all is worked out on a few made rows, and then applied to the codes.
        self._is_coded = variables.can_be_coded and is_tall(variables.n_rows, count)
        if self._is_coded:
            self._weights = np.full(2 * count, study.weights.sum() / (2 * count))
            self.weighting = Weighting(self._weights)
        else:
            variables.require_memory(count)
        self._columns = list(self.encoder.expansions)
        #: (terms, others, matrix): subtracted for the fit, and then undone in the coefficients.
        self._projections: list[tuple[Array, Array, Array]] = []
        #: By column: (its line and its logarithm, the matrix that turns those into its two parts).
        self._rotations: dict[int, tuple[Array, Array]] = {}
        self._is_null = np.zeros(len(self.encoder.held), bool)
        self._first_coded = self._coded(0, workers) if self._is_coded else None
        self.encoder, self._first = self._learned()
        kept = [
            e for e in self.encoder.added if not self._is_null[self.encoder.places(e.terms)].all()
        ]
        self.parts = [each for each in kept if _is_ranked(each)]
        self.n_features = len(variables.feature_names) + len(self.parts)
        self.parts += [each for each in kept if not _is_ranked(each) and self.features_of(each)]

    def features_of(self, added: Term) -> list[int]:
        return sorted({int(self.variables.owners[j]) for j in added.columns} - {-1})

    @property
    def _replaced(self) -> list[int]:
        """The features in place whose first part is not their column as it stands."""
        features = self.variables.owners[list(self._rotations)]
        return sorted(features[features < len(self.variables.plain)].tolist())

    def _values(self, imputation: int) -> tuple[Values, Values]:
        """With the imputed values, and as given."""
        variables = self.variables
        given = variables.given(self._columns) | variables.context
        return variables.imputed(self._columns, imputation), given

    def _coded(self, imputation: int, workers: Workers = SERIAL) -> CodedTerms:
        weights, values = self.variables.table.outcome.study.weights, self._values(imputation)
        return CodedTerms.of(self.encoder, values, weights, imputation > 0, workers)

    def _with_means(self, means: Array) -> Encoder:
        """Those of the held terms."""
        variables, encoder = self.variables, self.encoder
        centres = np.zeros(len(encoder.centres))
        centres[encoder.held] = means
        if variables.in_place is not None:
            centres[encoder.first_terms[variables.plain]] = variables.plain_means
        return replace(encoder, centres=centres)

    def _centred(self) -> tuple[Encoder, Array]:
        """With the first imputation's means, and its terms before any projection."""
        terms = self.encoder.column_terms(*self._values(0), self.variables.n_rows)
        is_missing = np.isnan(terms)
        terms[is_missing] = 0
        encoder = self._with_means(self.weighting.mean(terms) / self.weighting.mean(~is_missing))
        terms -= encoder.centres[encoder.held]
        terms[is_missing] = 0
        for pair in encoder.pairs:
            encoder.centres[pair.terms] = self.weighting.mean(encoder.product_of(pair, terms))
        return encoder, encoder.completed(terms)

    def _filler(self, terms: Array) -> Filler:
        encoder, columns = self.encoder, self.layout.columns[self.encoder.held]
        known = np.flatnonzero(columns >= 0)
        had_missing = np.isin(columns, list(self.variables.fills[0]))
        had_missing[encoder.places(self.layout.cell_terms)] = False
        if not had_missing.any():
            return Filler.none()
        rows = Filler.rows_among(self.variables.n_rows)
        if (coded := self._first_coded) is not None:
            terms, rows = coded.basis.on_rows(rows).combine(coded.table.T).T, slice(None)
        return Filler.fit(
            terms[rows][:, known], encoder.held[known], columns[known], had_missing[known]
        )

    def _learned(self) -> tuple[Encoder, Array]:
        """With centres, a filler and projections from the first imputation, and its terms."""
        if (coded := self._first_coded) is None:
            encoder, terms = self._centred()
        else:
            encoder, terms = self._with_means(coded.means), coded.rows.copy()
        projected = [self._projected(each, terms, encoder.centres) for each in encoder.added]
        encoder = replace(encoder, filler=self._filler(terms), added=projected)
        return encoder, encoder.projected(terms)

    def _projected(self, added: Term, terms: Array, centres: Array) -> Term:
        places = self.encoder.places(added.terms)
        own = within_strata(terms[:, places], self.weighting)
        if not _is_ranked(added):
            beside = self.layout.terms_before(added)
            others = within_strata(terms[:, self.encoder.places(beside)], self.weighting)
            lengths = np.maximum(np.linalg.norm(others, axis=0), 1e-300)[:, None]
            projection = np.linalg.lstsq(others / lengths.T, own, rcond=1e-9)[0] / lengths
            whole, own = own, own - combined(others, projection)
            if isinstance(added, Logarithm):
                both = np.append(self.encoder.places(beside[:1]), places)
                self._rotations[added.column] = (
                    both,
                    _rotation(others[:, 0], whole[:, 0], own[:, 0]),
                )
            if added.is_unasked and not added.is_held_fixed:
                added = replace(added, beside=beside, projection=projection.tolist())
            else:
                self._projections.append((places, self.encoder.places(beside), projection))
        if isinstance(added, Pair) and added.is_chosen:
            sides = [terms[:, self.encoder.places(side)] for side in added.side_terms]
            kept = supported(own / self.weighting.roots, sides, self._weights)
            self._projections.append((places, places, np.eye(len(places)) - kept))
            own = own @ kept
        for place, centre, left in zip(places, centres[added.terms], own.T, strict=True):
            largest = np.abs(left / np.ravel(self.weighting.roots)).max()
            self._is_null[place] = largest <= 1e-7 * np.abs(terms[:, place] + centre).max()
        if isinstance(added, Pair) and not added.is_chosen and self._is_null[places].all():
            within = "" if self.weighting.strata is None else " within strata"
            raise InputError(
                f"The pair {added.name!r} is constant{within}. Leave it out of interactions."
            )
        return added

    def _reported(self) -> Any:
        """Sparse (held term, held term): from the coefficients as fitted to those shown."""
        size, places = len(self.encoder.held), self.encoder.places
        mixing = sparse.eye_array(size, format="lil" if self.encoder.added else "csr")
        for own, beside, projection in self._projections:
            mixing[np.ix_(own, beside)] = (own[:, None] == beside) - projection.T
        mixing = mixing.tocsr()
        if self._rotations:
            turning = sparse.eye_array(size, format="lil")
            for both, rotation in self._rotations.values():
                turning[np.ix_(both, both)] = rotation.T
            mixing = turning.tocsr() @ mixing
        for each in self.encoder.added:
            if isinstance(each, Levels) and each.beside:
                # The levels' terms can take on any slope, and with the column's they are contrasts.
                slope = self.encoder.first_terms[each.column]
                steps = np.subtract(each.values[1:], each.values[0])
                lacking = np.zeros(size)
                lacking[places([slope])] = 1
                lacking[places(each.terms)] = -np.array(each.projection[each.beside.index(slope)])
                row = sparse.csr_array((steps, places(each.terms), [0, len(steps)]), (1, size))
                mixing = mixing + sparse.csr_array((mixing @ lacking)[:, None]) @ row
        return mixing

    def _places(self, ids: list[int]) -> Array:
        """Of those of these terms that vary."""
        places = self.encoder.places(ids)
        return places[~self._is_null[places]]

    def _encoded(self, imputation: int, widths: list[Array] | None = None) -> _Encoded:
        variables, encoder = self.variables, self.encoder
        terms, coded = self._first, self._first_coded
        is_new = imputation or widths  # the first's are used up by their first encoding
        if is_new and coded is not None:
            coded = self._coded(imputation)
            terms = encoder.projected(coded.rows + (coded.means - encoder.centres[encoder.held]))
        elif is_new:
            terms = encoder.terms_at(*self._values(imputation), variables.n_rows)
        shift = -self.weighting.mean(terms)
        for own, beside, projection in reversed(self._projections):
            terms[:, own] -= combined(terms[:, beside], projection)
        for both, rotation in self._rotations.values():
            terms[:, both] = terms[:, both] @ rotation
        adjusted = encoder.terms_of(variables.adjusted)
        for each in encoder.added:
            if not (_is_ranked(each) or self.features_of(each)):
                adjusted += each.terms
        copied = [*self._replaced, *range(len(variables.plain), len(variables.feature_names))]
        parts = [self._places(encoder.terms_of(variables.columns_of(f))) for f in copied]
        parts += [self._places(each.terms) for each in self.parts]
        unshrunk = [self._places(adjusted)] if adjusted else []
        most_in_parts, most_unshrunk = widths or (None, None)
        return _Encoded(
            encode(terms, parts, self.weighting, most_in_parts),
            encode(terms, unshrunk, self.weighting, most_unshrunk),
            shift,
            coded,
        )

    def _all_encoded(self, count: int) -> list[_Encoded]:
        """Imputed values can make a part's terms dependent. Draws are pooled, so all lose alike."""
        encoded = list(self._workers.map(self._encoded, range(count)))
        widths = [np.min(each, axis=0) for each in zip(*(e.widths for e in encoded), strict=True)]
        for m in range(count):
            if not all(map(np.array_equal, encoded[m].widths, widths)):
                encoded[m] = self._encoded(m, widths)
        return encoded

    def _imputed(self, encoded: _Encoded, reported: Any) -> Imputed:
        variables, encoder = self.variables, self.encoder
        parts, adjusters, shift, coded = encoded
        if (design := variables.in_place) is None:
            design = Design.of(parts.values, parts.starts, variables.weighting.weights)
            of_parts = parts.to_terms
        else:
            held = [j for j in self._columns if 0 <= variables.owners[j] < len(variables.plain)]
            where = variables.owners[held], encoder.places(encoder.first_terms[held])
            shape = design.n_columns, len(encoder.held)
            of_plain = sparse.csr_array((design.scale[where[0]], where), shape)
            order = extended_order(design.n_columns, parts.values.shape[1], self._replaced)
            of_parts = sparse.vstack([of_plain, parts.to_terms], format="csr")[order]
            design = extended(design, parts.values, parts.starts, self._replaced)
        root = adjusters.values.shape[1] ** 0.5
        to_terms = sparse.vstack([of_parts, adjusters.to_terms * root], format="csr") @ reported
        if coded is None:
            return Imputed(design, adjusters.values.T * root, to_terms, shift, to_terms)
        mixing = encoder.projected(coded.table.copy()) @ to_terms.toarray().T
        matrix = CodedMatrix(coded.basis, mixing, coded.gram)
        unshrunk = matrix.read(slice(None), np.arange(design.n_columns, mixing.shape[1])).T
        return Imputed(design.on_matrix(matrix), unshrunk, to_terms, shift, to_terms)

    def dataset(self, count: int) -> Dataset:
        """With the first `count` imputations."""
        variables, encoder, outcome = self.variables, self.encoder, self.variables.table.outcome
        reported = self._reported()
        imputed = [self._imputed(each, reported) for each in self._all_encoded(count)]
        # Extra coefficients are recorded near unit size, so that single precision can hold them.
        units = np.sqrt((imputed[0].to_extras ** 2).sum(axis=0))
        units[units == 0] = 1
        if len(units):
            imputed = [_in_units(each, units) for each in imputed]
        pairs = [each for each in self.parts if isinstance(each, Pair) and each.is_ranked]
        terms = self.layout.terms(pairs, units)
        terms = replace(terms, unit=terms.unit * outcome.spread)
        owners = np.where(self.layout.columns < 0, -1, terms.feature)[encoder.held]
        if outcome.response.n_predictors > 1:
            terms, imputed, owners = by_predictor(terms, imputed, owners, self.n_features, outcome)
        observed = variables.observed()
        parts_observed = [
            1 if isinstance(each, OfCells) else observed[self.features_of(each)].prod()
            for each in self.parts
        ]
        counted = [self.features_of(each) for each in self.parts[len(pairs) :]]
        return Dataset(
            names=np.append(variables.feature_names, np.array([p.name for p in pairs], object)),
            response=outcome.response,
            spread=outcome.spread,
            encoder=encoder,
            imputed=imputed,
            terms=terms,
            extra_owners=owners,
            curves=curves_of(variables, encoder),
            adjusted=list(variables.names[variables.adjusted]),
            credit=Credit(self.n_features, counted),
            parts=self.parts,
            prior_odds=np.append(np.ones(len(observed)), [each.odds for each in self.parts]),
            observed=np.append(observed, parts_observed),
        )


def _in_units(imputed: Imputed, units: Array) -> Imputed:
    to_extras = sparse.csr_array(imputed.to_extras @ sparse.diags_array(1 / units))
    return replace(imputed, to_extras=to_extras, shift=imputed.shift * units)
