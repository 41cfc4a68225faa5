"""Find what the model needs in new rows: their terms, offsets, clusters and place in time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes, warning
from bayesrank.families import Family, family_named
from bayesrank.read.columns.levels import UNSEEN, level_codes
from bayesrank.read.columns.variable import Variable, on_line
from bayesrank.read.inputs.adjusters import value_columns
from bayesrank.read.inputs.source import Source
from bayesrank.read.outcome.design import refuse
from bayesrank.results.contents import Contents
from bayesrank.results.habits import align_alleles, check_units
from bayesrank.results.predictor import FittedEffect, Predictor
from bayesrank.study import Study
from bayesrank.terms.encoder import Encoder
from bayesrank.terms.new_rows import NewRows, read_numbers
from bayesrank.terms.term import CLUSTER


class Beside(NamedTuple):
    """The new rows' values of what the fit was given as values, and not as columns."""

    offset: Any = None
    adjust: Any = None
    exposure: Any = None


@dataclass(frozen=True)
class Placed:
    """New rows, as the model sees them."""

    new: NewRows
    shifts: dict[str, Array]  # what is added to η beside the terms, by what adds it
    #: (random effect, row): the multiple of its variance that is not in `shifts`.
    unknown: Array
    # These three are for intervals, and have an entry for each row.
    doubt: Array  # the variance of the error in `shifts`
    settled: Array  # the share of the intercept's error that `shifts` make up for
    drift: Array  # the variance that a series gains after its next step

    @property
    def source(self) -> Source:
        return self.new.source

    @property
    def index(self) -> pd.Index:
        return self.source.frame.index

    @property
    def shift(self) -> Array:
        return sum(self.shifts.values(), np.zeros(self.source.n_rows))


def predictor_of(contents: Contents) -> Predictor:
    if contents.predictor is not None:
        return contents.predictor
    if contents.facts.model:
        raise InputError("This ranking keeps no model. Predict with the one that it ranked for.")
    if contents.facts.measure == "alone":
        raise InputError("measure='alone' fits no joint model. To predict, rank without it.")
    if contents.facts.target is None:
        raise InputError(
            "This ranking was made from another sampler's draws, so it has no model to predict "
            "with. Predict with the library that drew them."
        )
    if any(note.kind == "summary" for note in contents.facts.notes):
        raise InputError(
            "This ranking was made from summary statistics, which lack the variants' means and "
            "scales. To score people, multiply their standardised variants by the table's coef."
        )
    raise InputError(
        "This ranking was saved in format 1, which kept no intercept or encoding. To predict, it "
        "must be refitted: run rank again, and save that."
    )


def family_of(contents: Contents) -> Family:
    family = family_named(contents.facts.family, predictor_of(contents).parameter_names)
    if family is None:
        raise InputError(f"This bayesrank has no {contents.facts.family} family: upgrade it.")
    return family


def _as_rows(X: Any, predictor: Predictor) -> Any:
    """One row may come as a dict or a Series, by the columns' names."""
    if isinstance(X, pd.Series) and X.index.isin(predictor.encoder.columns).any():
        X = X.to_dict()
    if isinstance(X, Mapping) and not any(map(np.ndim, X.values())):
        return pd.DataFrame([X])
    return X


def _name_by_position(source: Source, predictor: Predictor) -> None:
    """An array has the columns of the fit's X, with or without those of the outcome."""
    encoder = predictor.encoder
    names = encoder.columns[: encoder.n_in_x]
    is_unread = encoder.first_terms[: encoder.n_in_x] < 0
    layouts = [names]
    for absent in ([predictor.outcome["target"]], list(predictor.outcome.values())):
        layouts.append(names[~(is_unread & pd.Index(names).isin(absent))])
    layout = next((each for each in layouts if len(each) == source.n_in_x), None)
    if layout is None:
        raise InputError(
            f"X has {counted(source.n_in_x, 'column')} and no names, but the model was fitted to "
            f"{len(layouts[1]):,}. Give them all in the same order, as (row, column), or give a "
            "frame with their names."
        )
    if not np.array_equal(layout, source.names):
        source.rename(layout)


def _given_as_values(predictor: Predictor) -> list[str]:
    encoder, made = predictor.encoder, predictor.lags.names if predictor.lags else []
    made += [encoder.columns[encoder.depth.column]] if encoder.depth else []
    return [name for name in encoder.columns[encoder.n_in_x :] if name not in made]


def _add_adjusters(source: Source, predictor: Predictor, adjust: Any) -> None:
    names = _given_as_values(predictor)
    several = isinstance(adjust, list | tuple) and all(map(np.ndim, adjust))
    columns = [c for part in (adjust if several else [adjust]) for c in value_columns(part, source)]
    # As in `rank`, a column of X may be among them. That one is read from X.
    own = set(predictor.encoder.columns[: predictor.encoder.n_in_x])
    if len(columns) > len(names):
        columns = [column for column in columns if column.name not in own]
    if len(columns) != len(names):
        raise InputError(
            f"adjust has {counted(len(columns), 'column')}, but the fit had {len(names):,}."
        )
    by_name = {str(column.name): column for column in columns}
    for name, column in zip(names, columns, strict=True):
        source.put((by_name[name] if set(by_name) == set(names) else column).rename(name))


def _offset(source: Source, predictor: Predictor, role: str, given: Any) -> Array | None:
    """What the "offset" or the "exposure" adds to η."""
    if (name := predictor.outcome.get(role)) is None:
        if given is not None:
            raise InputError(f"The model was fitted without an {role}, so predict cannot take one.")
        return None
    if isinstance(given, Real):
        given = np.full(source.n_rows, float(given))
    if given is None and name not in source.by_name:
        raise InputError(
            f"The model has an {role}, but the new rows have no column {name!r}. Add it, or in "
            f"Python give predict an {role}: one value a row, or {int(role != 'offset')} for none."
        )
    column = source.vector(name if given is None else given, role)[0]
    values = read_numbers(column, source)
    if (is_missing := np.isnan(values)).any():
        place = source.place(int(is_missing.argmax()))
        raise InputError(f"The {role} {column.name!r} has a missing value in {place}. Fill it in.")
    if role == "offset":
        return values
    refuse(
        values < 0, Variable(str(column.name), values), "but it cannot be negative.", source.place
    )
    with np.errstate(divide="ignore"):
        return np.log(values)


def label_codes(source: Source, name: str, labels: list[str]) -> Array:
    if name not in source.by_name:
        return np.full(source.n_rows, UNSEEN)
    cell_of_row, cells = pd.factorize(source.series(source.by_name[name]))
    return np.array([*level_codes(cells, labels), UNSEEN])[cell_of_row]


def _multipliers(source: Source, effect: FittedEffect, encoder: Encoder) -> Array | float:
    if effect.covariate is None:
        return 1.0
    column = source.series(source.find(effect.covariate, "predict"))
    fitted = next((e for e in encoder.expansions.values() if e.name == effect.covariate), None)
    if fitted is not None and fitted.levels:
        codes = label_codes(source, effect.covariate, fitted.levels)
        values = np.where(codes == UNSEEN, np.nan, codes)
    else:
        values = read_numbers(column, source, fitted)
        values = on_line(values, fitted.missing_codes, fitted.bounds) if fitted else values
    return np.nan_to_num((values - effect.centre) / effect.scale)


def new_rows(
    predictor: Predictor,
    source: Source,
    notes: Notes,
    context: dict[int, Array],
    study: Study | None = None,
) -> Placed:
    """With only the random effects' shift. For fitted rows, their `study` has the clusters."""
    shift = np.zeros(source.n_rows)
    unknown = np.zeros((len(predictor.random_effects), source.n_rows))
    doubt, settled, drift = np.zeros((3, source.n_rows))
    for at, effect in enumerate(predictor.random_effects):
        if study is None:
            codes = label_codes(source, effect.column, effect.labels)
        else:
            codes = study.random_effects[at].factor.codes
        if effect.labels and (count := int((codes == UNSEEN).sum())):
            text = (
                f"For {counted(count, 'row')} with no value of {effect.column!r} that the model "
                "saw, the prediction is the average over clusters."
            )
            notes.add("new_clusters", text, [effect.column])
        multipliers = _multipliers(source, effect, predictor.encoder)
        shift += np.append(effect.means, 0)[codes] * multipliers
        unknown[at] = effect.new_variance * multipliers**2 * (codes == UNSEEN)
        if len(effect.left):
            doubt += np.append(effect.left, 0)[codes] * effect.variance * multipliers**2
            if effect.covariate is None:
                settled = 1 - (1 - settled) * np.append(effect.left, 1)[codes]
        context = {CLUSTER: codes} | context
    shifts = {"clusters": shift} if any(each.labels for each in predictor.random_effects) else {}
    new = NewRows(predictor.encoder, source, notes, context)
    return Placed(new, shifts, unknown, doubt, settled, drift)


def _note_values_found_by_name(
    predictor: Predictor, source: Source, beside: Beside, notes: Notes
) -> None:
    in_x, given = predictor.encoder.columns[: predictor.encoder.n_in_x], _given_as_values(predictor)
    names = [name for name in given if beside.adjust is None and name in source.by_name]
    for role in ("offset", "exposure"):
        name = predictor.outcome.get(role)
        if getattr(beside, role) is None and name and name not in in_x:
            names.append(name)
    if names:
        text = (
            f"The fit was given {listing(names)} as values, and the new rows' columns of the same "
            "names were used as they are. If those values had been transformed, such as by a "
            "logarithm, give predict the transformed ones in offset, exposure or adjust."
        )
        notes.extend([warning("values_by_name", text, names)])


def placed(contents: Contents, X: Any, beside: Beside, notes: Notes) -> Placed:
    predictor = predictor_of(contents)
    source = Source(_as_rows(X, predictor), Notes())
    if not source.n_rows:
        raise InputError("X has no rows to predict.")
    if not source.has_own_names:
        _name_by_position(source, predictor)
    check_units(predictor, source)
    align_alleles(predictor, source, notes)
    if beside.adjust is not None:
        _add_adjusters(source, predictor, beside.adjust)
    if predictor.lags is not None:
        predictor.lags.add_to(source)
    rows = new_rows(predictor, source, notes, {})
    shifts = dict(rows.shifts)
    if (latest := predictor.latest) is not None:
        units = np.full(source.n_rows, 0 if latest.times else UNSEEN)
        if latest.unit is not None:
            units = label_codes(source, latest.unit, latest.labels)
        ahead = latest.forecast(source, units, notes)
        shifts["series"], settled = ahead.shift, 1 - (1 - rows.settled) * (1 - ahead.fading)
        rows = replace(rows, doubt=rows.doubt + ahead.doubt, settled=settled, drift=ahead.drift)
    for role in ("offset", "exposure"):
        if (values := _offset(source, predictor, role, getattr(beside, role))) is not None:
            shifts[role] = values
    _note_values_found_by_name(predictor, source, beside, notes)
    return replace(rows, shifts=shifts)
