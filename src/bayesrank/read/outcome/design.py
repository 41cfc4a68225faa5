"""The columns that describe a study's design: which go together, and which values they may hold."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes
from bayesrank.families import Family
from bayesrank.read.columns.variable import Variable
from bayesrank.study import Factor, Study
from bayesrank.study.kinds import Lookup, random_effects

Columns = dict[str, Variable]
Place = Callable[[int], str]

OTHER_CLUSTERS = ("cluster 2", "cluster 3", "cluster 4")  # with no more labels than "cluster"
CLUSTER_ROLES = ("cluster", *OTHER_CLUSTERS)
LABEL_ROLES = (*CLUSTER_ROLES, "strata", "psu", "survey_strata")
MOST_OTHER_LABELS = 2000
LARGEST_TOTAL = 1e12
#: The kinds of target that a role is for, and those in words.
_SERVES = {
    "event": (("times",), "family='cox'"),
    "entry": (("times",), "survival times with event (--event)"),
    "trials": (("binary",), "the logistic family"),
    "exposure": (("counts", "amounts"), "the poisson, negbin and gamma families"),
    "strata": (("times", "binary"), "survival times, or a target with two classes"),
}
_CLASHES = {
    ("weights", "frequency"): "Repeat each row as often as it occurs, and keep weights.",
    ("weights", "trials"): "Give a row for each trial, and keep weights.",
    ("psu", "cluster"): "Intervals already allow for the sampling units: leave out cluster.",
    ("survey_strata", "cluster"): "Name the sampling units in psu (--psu) instead.",
    ("strata", "trials"): "Give the successes and the failures a row each, with frequency.",
}


def named(role: str) -> str:
    return f"{role} (--{role.replace('_', '-')})"


def use(family: str) -> str:
    return f"family={family!r} (--family {family})"


def split_survival_target(outcome: dict[str, Any], index: pd.Index) -> dict[str, Any]:
    """scikit-survival's target is an array of records: whether the event came, and when."""
    target = outcome["target"]
    if not isinstance(target, np.ndarray) or len(target.dtype.names or ()) != 2:
        return outcome
    fields = [pd.Series(target[name], name=name) for name in target.dtype.names or ()]
    is_event = [field.dtype == bool for field in fields]
    if "event" in outcome or sum(is_event) != 1:
        raise InputError(
            "A structured target needs one field of True or False for the event and one for the "
            "time, and no separate event."
        )
    if len(index) == len(target):  # records have no labels, so they go by position
        fields = [field.set_axis(index) for field in fields]
    return outcome | {"target": fields[is_event[0]], "event": fields[is_event[1]]}


def implied_family(columns: Columns) -> str | None:
    if {"event", "entry"} & set(columns):
        return "cox"
    if "trials" in columns:
        return "logistic"
    if "exposure" not in columns:
        return None
    values = columns["target"].values
    return "gamma" if values.min() > 0 and (values % 1).any() else "poisson"


def check_roles(roles: Collection[str], family: Family) -> None:
    if family.target == "times" and "event" not in roles:
        raise InputError(
            f"The cox family needs {named('event')}: a column that is 1 where the time ended in "
            "the event, and 0 where it was censored."
        )
    for role, (targets, words) in _SERVES.items():
        if role in roles and family.target not in targets:
            remedy = " Use cluster or adjust instead." if role == "strata" else ""
            if role == "exposure" and family.target == "mixed":
                remedy = " Name its logarithm in adjust, so that each part learns what it does."
            raise InputError(
                f"{named(role)} is not supported with the {family.name} family: it is for "
                f"{words}.{remedy}"
            )
    clashes = dict(_CLASHES)
    if family.target == "binary":
        clashes["strata", "weights"] = "The likelihood of matched sets takes no weights."
        clashes["strata", "cluster"] = "Matched sets have a baseline each already."
    for (first, second), remedy in clashes.items():
        if first in roles and second in roles:
            raise InputError(f"{named(first)} with {named(second)} is not supported. {remedy}")


def refuse(faulty: Array, column: Variable, fault: str, place: Place) -> None:
    if faulty.any():
        row = int(faulty.argmax())
        raise InputError(
            f"Column {column.name!r} has {column.values[row]:g} in {place(row)}, {fault}"
        )


def _check_values(columns: Columns, place: Place) -> None:
    target = columns["target"]
    for role in ("weights", "frequency", "trials", "exposure"):
        if column := columns.get(role):
            refuse(column.values < 0, column, f"but {role} cannot be negative.", place)
    for role in ("frequency", "trials"):
        if column := columns.get(role):
            fault = f"but {role} must be a whole number. For sampling weights, use weights."
            refuse(column.values % 1 != 0, column, fault, place)
    if target.levels not in (None, ["False", "True"]) and {"event", "trials"} & set(columns):
        raise InputError(
            f"With {named('event' if 'event' in columns else 'trials')}, the target must be "
            f"numbers, but {target.name!r} has labels such as {listing((target.levels or [])[:3])}."
        )
    if "event" in columns:
        refuse(target.values < 0, target, "but a time cannot be negative.", place)
    if entry := columns.get("entry"):
        fault = f"which is after that row's exit in {target.name!r}. Correct one of them."
        refuse(entry.values > target.values, entry, fault, place)
    if trials := columns.get("trials"):
        fault = "but with trials the target counts the successes."
        refuse((target.values < 0) | (target.values % 1 != 0), target, fault, place)
        fault = f"which is more successes than the trials in {trials.name!r}."
        refuse(target.values > trials.values, target, fault, place)
    if (exposure := columns.get("exposure")) and target.levels in (None, ["False", "True"]):
        fault = f"but {target.name!r} counts events there, which needs some exposure."
        refuse((exposure.values == 0) & (target.values > 0), exposure, fault, place)


def empty_rows(columns: Columns, place: Place) -> tuple[Array, str]:
    """Refuses impossible values. Gives the rows that stand for nothing, and why."""
    _check_values(columns, place)
    found = {
        f"{columns[role].name!r} is 0": columns[role].values == 0
        for role in ("weights", "frequency", "trials", "exposure")
        if role in columns
    }
    if "entry" in columns:
        found["entry equals exit"] = columns["entry"].values == columns["target"].values
    is_empty = np.any([np.zeros(len(columns["target"].values), bool), *found.values()], axis=0)
    return is_empty, "in which " + " or ".join(why for why, rows in found.items() if rows.any())


def copies(columns: Columns) -> Array:
    """How many rows of a plain table each row stands for."""
    if "frequency" in columns:
        return columns["frequency"].values
    return np.ones(len(columns["target"].values))


def observations(columns: Columns) -> Array:
    """How many were observed in each row."""
    counts = copies(columns) * (columns["trials"].values if "trials" in columns else 1)
    if counts.sum() > LARGEST_TOTAL:
        raise InputError(f"The rows stand for {counts.sum():g} observations, which is too many.")
    return counts


def row_weights(columns: Columns) -> Array:
    """Sampling weights have mean 1."""
    if "weights" not in columns:
        return observations(columns)
    relative = columns["weights"].values / columns["weights"].values.max()
    return relative / relative.mean()


def codes(columns: Columns, role: str) -> Array | None:
    return columns[role].values.astype(np.int64) if role in columns else None


def check_clusters(columns: Columns, family: Family) -> None:
    name = columns["cluster"].name
    clusters = columns["cluster"].values.astype(np.int64)
    sizes = np.bincount(clusters, observations(columns))
    if len(sizes) < 2:
        raise InputError(f"cluster needs two or more labels, but {name!r} has one. Leave it out.")
    for other in filter(None, map(columns.get, OTHER_CLUSTERS)):
        if not 2 <= (count := len(other.levels or ())) <= MOST_OTHER_LABELS:
            raise InputError(
                f"Of several cluster columns, all but one need from 2 to {MOST_OTHER_LABELS:,} "
                f"labels, but {other.name!r} has {count:,}. Leave it out."
            )
        if count == len(sizes) == len(np.unique(other.values * count + clusters)):
            raise InputError(
                f"{name!r} and {other.name!r} name the same clusters. Give one of them."
            )
    if sizes.max() == 1 and family.target != "counts":
        raise InputError(
            f"No label of {name!r} repeats, so its clusters cannot be told from the noise. Leave "
            f"out {named('cluster')}."
        )


def with_finest_cluster_first(columns: Columns) -> Columns:
    """The sampler's cost is linear only in the labels of the first."""
    roles = [role for role in CLUSTER_ROLES if role in columns]
    ordered = sorted(map(columns.__getitem__, roles), key=lambda each: -len(each.levels or ()))
    return columns | dict(zip(roles, ordered, strict=True))


def _sampling_units(columns: Columns, notes: Notes) -> tuple[Array, Array]:
    """Each row's unit, and each unit's stratum. A label names a unit only within its stratum."""
    n_rows = len(columns["target"].values)
    strata, units = codes(columns, "survey_strata"), codes(columns, "psu")
    if strata is None:
        strata = np.zeros(n_rows, np.int64)
    if units is None:
        units = np.arange(n_rows)
    _, firsts, units = np.unique(strata * n_rows + units, return_index=True, return_inverse=True)
    sizes = np.bincount(strata[firsts])
    names = [columns[role].name for role in ("psu", "survey_strata") if role in columns]
    if len(firsts) - len(sizes) < 2:
        raise InputError(
            f"With {listing(names)}, there are {len(firsts):,} sampling units in {len(sizes):,} "
            "strata, too few to measure how much they vary. Merge some strata."
        )
    within = f" within {len(sizes):,} strata" if len(sizes) > 1 else ""
    text = (
        f"Intervals allow for the survey's {len(firsts):,} sampling units{within}, from "
        f"{listing(names)}."
    )
    if len(lonely := np.flatnonzero(sizes == 1)):
        labels = [(columns["survey_strata"].levels or [])[k] for k in lonely]
        text += (
            " A stratum with only one unit is compared with the mean of all units, which errs on "
            f"the wide side: {listing(labels)}."
        )
    notes.add("survey", text, names)
    return units, strata[firsts]


def study_of(columns: Columns, lookup: Lookup, notes: Notes) -> Study:
    """`columns` have no missing values."""
    units = unit_strata = None
    if "psu" in columns or "survey_strata" in columns:
        units, unit_strata = _sampling_units(columns, notes)
    factors = [
        Factor(each.name, each.levels or [], each.values.astype(np.int64))
        for each in filter(None, map(columns.get, CLUSTER_ROLES))
    ]
    return Study(
        row_weights(columns),
        copies(columns),
        codes(columns, "strata"),
        units,
        unit_strata,
        random_effects(factors, lookup),
    )
