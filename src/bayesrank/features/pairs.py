"""Add pairs to a data set, as features of their own that come after all the others."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from bayesrank._arrays import Array
from bayesrank._errors import InputError
from bayesrank._memory import require_memory
from bayesrank.design.extended import extended
from bayesrank.design.weighting import Weighting
from bayesrank.features.columns import dense_values
from bayesrank.features.dataset import Dataset, Imputed, Terms
from bayesrank.features.encoding import orthonormal
from bayesrank.features.pair_terms import Pair, products
from bayesrank.features.prepare import Prepared

PLOTTED_QUANTILES = np.linspace(0.02, 0.98, 25)


def checked_pairs(given: Any) -> bool | list[tuple[Any, ...]]:
    """`interactions`, as True, False or a list of pairs."""
    if given is None or isinstance(given, bool | np.bool_):
        return bool(given)
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    items = list(given) if is_list else [given]
    pairs = [tuple(p) if isinstance(p, Iterable) and not isinstance(p, str) else () for p in items]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(
            f"interactions must be True, False or a list of pairs such as [('age', 'dose')], not "
            f"{given!r}."
        )
    return pairs


def _pair(data: Prepared, names: list[str], sides: list[list[int]]) -> Pair:
    shown: list[list[float]] = [[], []]
    for values, (j, *others) in zip(shown, sides, strict=True):
        expansion = data.dataset.encoder.expansions.get(j)
        if not others and (expansion is None or expansion.levels is None):
            column = dense_values(data.rows.columns, np.array([j]))
            values += np.nanquantile(column, PLOTTED_QUANTILES, method="nearest").tolist()
            if values[0] == values[-1]:  # a rare exposure
                values[0], values[-1] = float(np.nanmin(column)), float(np.nanmax(column))
    name = " × ".join(names)
    while name in data.rows.source.by_name or name in data.rows.roles.groups:
        name += " (pair)"
    return Pair(name, sides, shown)


def _columns(data: Prepared, name: str) -> list[int]:
    """Those of a feature that the model reads."""
    columns = data.rows.roles.groups.get(name) or [data.rows.source.by_name[name]]
    return [j for j in columns if data.dataset.encoder.first_terms[j] >= 0]


def pair_of_features(data: Prepared, features: Iterable[int]) -> Pair:
    names = list(data.dataset.names[list(features)])
    return _pair(data, names, [_columns(data, name) for name in names])


def named_pairs(data: Prepared, given: list[tuple[Any, ...]]) -> list[Pair]:
    """A side is a group, or any column of the model, even an adjusted one."""
    source, groups = data.rows.source, data.rows.roles.groups
    pairs: dict[frozenset[str], Pair] = {}
    for two in given:
        sides = [groups.get(str(side)) or [source.find(side, "interactions")] for side in two]
        names = [
            str(side) if str(side) in groups else source.names[columns[0]]
            for side, columns in zip(two, sides, strict=True)
        ]
        if set(sides[0]) & set(sides[1]):
            raise InputError(
                f"interactions pairs {names[0]!r} with itself. For a curve, use nonlinear=True "
                "(--nonlinear)."
            )
        for name, columns in zip(names, sides, strict=True):
            if (data.dataset.encoder.first_terms[columns] < 0).all():
                raise InputError(
                    f"interactions names {name!r}, which is not in the model: it is part of the "
                    "outcome, or was excluded or set aside."
                )
        pairs.setdefault(frozenset(names), _pair(data, names, sides))
    return list(pairs.values())


def _side(data: Prepared, imputed: Imputed, columns: list[int]) -> Array:
    """(row, term), centred as new rows will be."""
    encoder, parts = data.dataset.encoder, []
    for j in columns:
        values = dense_values(data.rows.columns, np.array([j]))[:, 0]
        if j in imputed.filled:
            values[np.isnan(values)] = imputed.filled[j]
        terms = encoder.expansions[j].terms(values) if j in encoder.expansions else values[:, None]
        parts.append(np.nan_to_num(terms - encoder.centres[encoder.terms_of(np.array([j]))]))
    return np.hstack(parts)


def feature_terms(data: Prepared, feature: int) -> Array:
    """Orthonormal (row, column) in the first imputation, whatever the weights and strata are."""
    terms = _side(data, data.dataset.imputed[0], _columns(data, data.dataset.names[feature]))
    return orthonormal(terms - terms.mean(axis=0), np.ones(terms.shape[1], bool))[0]


def _encoded(data: Prepared, imputed: Imputed, pair: Pair) -> tuple[Array, Array, Array]:
    """The pair's columns, the (column, term) map to its terms, and the means of those."""
    terms = products(*(_side(data, imputed, side) for side in pair.sides))
    weighting = Weighting(imputed.design.weights, data.dataset.outcome.family.strata)
    centred = weighting.centred(terms)
    varies = centred.std(axis=0) > 1e-9 * np.abs(terms).max(axis=0)
    if not varies.any():
        within = "" if weighting.strata is None else " within strata"
        raise InputError(
            f"The pair {pair.name!r} is constant{within}. Leave it out of interactions."
        )
    basis, transform, _ = orthonormal(
        centred[:, varies] * weighting.roots, np.ones(varies.sum(), bool)
    )
    root, to_terms = basis.shape[1] ** 0.5, np.zeros((basis.shape[1], len(varies)))
    to_terms[:, varies] = transform.T / root
    return basis / weighting.roots / root, to_terms, weighting.mean(terms)


def _term_names(dataset: Dataset, pair: Pair) -> list[str]:
    encoder = dataset.encoder
    first, second = (
        [
            name
            for j in side
            for name in getattr(encoder.expansions.get(j), "term_names", [encoder.columns[j]])
        ]
        for side in pair.sides
    )
    names = [f"{one} × {other}" for one in first for other in second]
    return [pair.name] if len(names) == 1 and pair.name.startswith(names[0]) else names


def _terms(dataset: Dataset, pairs: list[Pair], units: Array) -> tuple[Terms, Array]:
    """All terms, and the owners of all extra coefficients."""
    old, n_features, outcome = dataset.terms, len(dataset.names), dataset.outcome
    ends = (
        [f":{label}" for label in outcome.classes or ()] if outcome.family.link.per_class else [""]
    )
    names = [[n + end for n in _term_names(dataset, pair) for end in ends] for pair in pairs]
    owners = n_features + np.repeat(np.arange(len(pairs)), list(map(len, names)))
    first = n_features + len(pairs) + len(dataset.extra_owners)
    terms = Terms(
        np.append(old.names, np.array([name for each in names for name in each], object)),
        np.append(
            old.source + len(pairs) * (old.source >= n_features), first + np.arange(len(owners))
        ),
        np.append(old.unit, units.repeat(len(ends)) * outcome.spread),
        np.append(old.feature, owners),
        np.append(old.is_yes_no, np.zeros(len(owners), bool)),
    )
    return terms, np.append(dataset.extra_owners, owners)


def with_pairs(data: Prepared, pairs: list[Pair], odds: Array) -> Prepared:
    """`odds` are each pair's prior odds of a large effect, relative to an ordinary feature's."""
    dataset, encoder = data.dataset, data.dataset.encoder
    if not pairs:
        return data
    pairs = [
        replace(p, sides=[[int(j) for j in s if encoder.first_terms[j] >= 0] for s in p.sides])
        for p in pairs
    ]
    width = sum(len(_term_names(dataset, pair)) for pair in pairs)
    require_memory(
        32.0 * data.survey.n_rows * width * len(dataset.imputed),
        f"Encoding {width:,} products of terms",
        "Name fewer pairs in interactions, or merge levels.",
    )
    parts = [[_encoded(data, each, pair) for pair in pairs] for each in dataset.imputed]
    maps = [sparse.block_diag([to for _, to, _ in part], format="csr") for part in parts]
    means = np.array([np.concatenate([own for _, _, own in part]) for part in parts])
    units = np.sqrt(np.asarray(maps[0].power(2).sum(axis=0)).ravel())
    units[units == 0] = 1
    imputed = []
    for each, part, to_terms, own in zip(dataset.imputed, parts, maps, means, strict=True):
        old, p = each.to_extras, each.design.n_columns
        joined = sparse.block_diag([old, to_terms @ sparse.diags_array(1 / units)], format="csr")
        n_old, n_all = old.shape[0], joined.shape[0]
        imputed.append(
            replace(
                each,
                design=extended(each.design, [columns for columns, _, _ in part]),
                # The adjusters' rows stay last.
                to_extras=sparse.csr_array(joined[np.r_[:p, n_old:n_all, p:n_old]]),
                is_linear=np.append(each.is_linear, np.zeros(n_all - n_old, bool)),
                shift=np.append(each.shift, (means.mean(axis=0) - own) * units),
            )
        )
    terms, owners = _terms(dataset, pairs, units)
    dataset = replace(
        dataset,
        names=np.append(dataset.names, np.array([pair.name for pair in pairs], object)),
        encoder=replace(encoder, centres=np.append(encoder.centres, means.mean(0)), pairs=pairs),
        imputed=imputed,
        terms=terms,
        extra_owners=owners,
        prior_odds=np.append(dataset.prior_odds, odds),
    )
    left = np.append(data.left_by_adjusters, np.ones(len(pairs)))
    return replace(data, dataset=dataset, left_by_adjusters=left)
