"""`Ranking.score`: read the new rows' outcome as the fit read its own, and judge predictions."""

import math
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, check_choice, counted, listing
from bayesrank._support.notes import Notes
from bayesrank.families import Response, Target
from bayesrank.read.columns.levels import UNSEEN, level_codes
from bayesrank.read.columns.variable import Variable, check_finite, read_variable
from bayesrank.read.inputs.source import Source
from bayesrank.read.outcome import design, survival
from bayesrank.read.outcome.numbers import check_values
from bayesrank.read.rows import LEAST_ROWS
from bayesrank.results.contents import Contents
from bayesrank.results.heldout import Heldout, judged
from bayesrank.results.model_draws import mean_prediction
from bayesrank.results.placing import Beside, family_of, placed, predictor_of
from bayesrank.study import Study
from bayesrank.terms.new_rows import read_numbers

NEEDED = ("event", "censored", "entry", "strata", "trials")  # if the fit had them
OPTIONAL = ("follow_up", "cluster", "psu", "weights", "frequency")


def _columns(
    contents: Contents, source: Source, y: Any, given: dict[str, Any], notes: Notes
) -> dict[str, pd.Series]:
    """By role. What was not given is found by the name that it had in the fit."""
    predictor = predictor_of(contents)
    given = design.split_survival_target({"target": y} | given, source.frame.index)
    names = dict(predictor.outcome)
    if "censored" in predictor.event:
        del names["event"]
        names["censored"] = predictor.event["censored"]
    for role, name in names.items():
        is_given = role in given or (role in NEEDED[:2] and not given.keys().isdisjoint(NEEDED[:2]))
        if is_given or role not in (*NEEDED, *OPTIONAL):
            continue
        if name in source.by_name:
            given[role] = name
        elif role in NEEDED:
            raise InputError(
                f"To be scored, the new rows need the {role} {name!r}. Add that column, or in "
                f"Python give score its values as {role}."
            )
        else:
            text = (
                f"The new rows have no {name!r}, so they were scored without {design.named(role)}."
            )
            notes.add("reading", text, [name])
    return {role: source.vector(values, role)[0] for role, values in given.items()}


def _classes(column: pd.Series, classes: list[str]) -> Array:
    cell_of_row, cells = pd.factorize(column)
    codes = np.array([*level_codes(cells, classes), np.nan])
    if unseen := list(cells[codes[:-1] == UNSEEN]):
        raise InputError(
            f"The target has {listing(unseen)}, but the model's classes are {listing(classes)}."
        )
    return codes[cell_of_row]


def _variables(
    contents: Contents, source: Source, columns: dict[str, pd.Series], notes: Notes
) -> dict[str, Variable]:
    variables = {}
    for role, column in columns.items():
        if role == "target" and contents.facts.classes:
            variables[role] = Variable(str(column.name), _classes(column, contents.facts.classes))
        elif role in (*design.LABEL_ROLES, "event", "censored"):
            variables[role] = read_variable(column, role in design.LABEL_ROLES, source.place, notes)
        else:
            variables[role] = Variable(str(column.name), read_numbers(column, source))
        check_finite(variables[role], source.place)
    is_marked = "event" in variables  # whatever its name suggests, as the fit has settled that
    return survival.with_one_time_and_event(variables, source, is_marked or None, None, Notes())


def _target(
    contents: Contents, variables: dict[str, Variable], offset: Array, source: Source
) -> Target:
    predictor, family, target = predictor_of(contents), family_of(contents), variables["target"]
    if family.target == "times":
        event = variables["event"].as_categories()
        label = predictor.event.get("label")
        if (
            label is None
            or event.name.startswith("not ")
            or (event.levels == ["False", "True"] and label != "False")
        ):
            events = survival.events(event, None, Notes())[0]
        else:
            events = (event.values == level_codes([label], event.levels or [])[0]) * 1.0
        times, entry = survival.times_at_risk(variables)
        return Target(events, offset, times=times, entry=entry)
    if "trials" in variables:
        return Target(target.values / variables["trials"].values, offset)
    if classes := contents.facts.classes:
        y = target.values if family.target == "binary" else target.values.astype(np.int64)
        return Target(y, offset, len(classes))
    if family.target == "counts":  # whose score is a deviance
        check_values(target, family, source.place)
    return Target(target.values.clip(*predictor.bounds), offset, limits=predictor.bounds)


def _study(variables: dict[str, Variable], is_series: bool) -> Study:
    def codes(role: str) -> Array | None:
        return (
            np.unique(variables[role].values, return_inverse=True)[1] if role in variables else None
        )

    copies, weights = design.copies(variables), design.row_weights(variables)
    units = codes("cluster" if "cluster" in variables else "psu")
    if units is None and is_series:
        units = np.arange(len(copies)) // math.isqrt(len(copies))
    return Study(weights, copies, codes("strata"), units)


def score(contents: Contents, X: Any, y: Any, given: dict[str, Any], notes: Notes) -> Heldout:
    for role in given:
        check_choice("An argument of score", role, [*Beside._fields, *NEEDED, *OPTIONAL])
    predictor, family = predictor_of(contents), family_of(contents)
    rows = placed(contents, X, Beside(*map(given.get, Beside._fields)), notes)
    given = {k: v for k, v in given.items() if v is not None and k not in Beside._fields}
    source = rows.source
    variables = _variables(contents, source, _columns(contents, source, y, given, notes), notes)
    design.check_roles(variables, family)
    offset = np.zeros(source.n_rows) + rows.shifts.get("offset", 0) + rows.shifts.get("exposure", 0)
    is_known = np.isfinite([offset, *(each.values for each in variables.values())]).all(axis=0)
    kept = np.flatnonzero(is_known & ~design.empty_rows(variables, source.place)[0])
    if count := source.n_rows - len(kept):
        notes.add("dropped_rows", f"Left out {counted(count, 'row')} with no outcome to score.")
    variables = {role: each.on_rows(kept) for role, each in variables.items()}
    if len(kept) < LEAST_ROWS:
        raise InputError(f"A score needs at least {LEAST_ROWS} rows with an outcome.")
    target = _target(contents, variables, offset[kept], source.on_rows(kept))
    if not (target.y.any() if family.target == "times" else np.ptp(target.y)):
        raise InputError(
            "The new rows all have the same outcome or no event, so there is no score."
        )
    predicted = mean_prediction(predictor, contents.draws, contents.terms, family.link, rows)
    response = Response(family, target, _study(variables, predictor.latest is not None))
    return judged(response, predicted[:, kept], contents.facts.level, np.random.default_rng(0))


def as_series(heldout: Heldout) -> pd.Series:
    figures = {"score": heldout.score, "low": heldout.low, "high": heldout.high}
    return pd.Series(figures | {"calibration": heldout.slope}, dtype=float, name="score")
