"""The terms of a model that Bambi or brms fitted from a formula, and their columns."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, listing

FAMILY_PARAMETERS = ("sigma", "alpha", "kappa", "nu", "lam", "psi", "b", "q")
_ALSO_COLUMNS = ("b", "q")  # as names
# Group-specific terms have a bar, as in 1|site, and so do their spreads.
_NOT_A_TERM = re.compile(r"Intercept|.*\|.*|(.+_)?threshold")
_EFFECT = re.compile(r"b(?:sp)?_(.+)")  # the second is brms's for mo(), me() and mi()
_LEVEL = re.compile(r"(?:C\((\w+)\)|([^\[]+))\[(.+)\]")  # site[Leeds], or C(site)[Leeds]


def is_bambi(posterior: Any) -> bool:
    """Its attributes say so, but these are lost when results are cut or converted."""
    variables = posterior.data_vars
    return (
        posterior.attrs.get("modeling_interface") == "bambi"
        or any(f"{name}_dim" in array.dims for name, array in variables.items())
        or ("Intercept" in variables and all(array.ndim == 2 for array in variables.values()))
    )


def _is_laplaces(name: str, variables: Any) -> bool:
    """Whether a positive `b` or `q` is the family's own. Beside another's spread, it is a term."""
    if {"sigma", "alpha", "nu"} & set(variables):
        return False
    if {"b", "kappa"} <= set(variables):  # the asymmetric Laplace
        return True
    raise InputError(
        f"{name!r} is positive in every draw, and may be a term or the scale of a Laplace family. "
        f"Name the terms to rank in variable=, from {listing(list(variables), 12)}."
    )


def common_terms(posterior: Any, responses: list[str], notes: list[str]) -> list[str]:
    """All variables but the intercept, the family's parameters, random effects and fitted means."""
    variables = posterior.data_vars
    # Before version 0.14, a parameter's name began with the response's.
    parameters = {*FAMILY_PARAMETERS, *(f"{y}_{p}" for y in responses for p in FAMILY_PARAMETERS)}
    modelled = tuple(f"{name}_" for name in parameters if f"{name}_Intercept" in variables)

    def is_term(name: str, array: Any) -> bool:
        is_parameter = (name in parameters or name.endswith("_sigma")) and (array > 0).all()
        if is_parameter and name in _ALSO_COLUMNS:
            is_parameter = _is_laplaces(name, variables)
        is_per_row = any(str(dim).rstrip("_").endswith("_obs") for dim in array.dims)
        is_other = _NOT_A_TERM.fullmatch(name) or name.startswith(modelled)
        return not (is_parameter or is_per_row or is_other)

    terms = [name for name, array in variables.items() if is_term(str(name), array)]
    if not terms:
        raise InputError(f"None of {listing(list(variables))} is a term to rank. Give variable=.")
    others = [name for name in variables if name not in terms]
    left_out = f", and not {listing(others, 12)}" if others else ""
    notes.append(f"Ranked the terms {listing(terms, 12)}{left_out}. variable= picks others.")
    return terms


def brms_terms(columns: list[Any], notes: list[str]) -> dict[str, str]:
    """The columns of population-level effects, each with its term. Empty if they are not brms's."""
    if not {"lprior", "b_Intercept"} & set(columns):  # any Stan model may have b_raw and lp__
        return {}
    effects = {name: match[1] for name in columns if (match := _EFFECT.fullmatch(str(name)))}
    others = tuple(
        term.removesuffix("Intercept") for term in effects.values() if term.endswith("_Intercept")
    )
    terms = {
        name: term for name, term in effects.items() if not term.startswith(("Intercept", *others))
    }
    if effects and not terms:
        raise InputError(f"None of {listing(list(effects))} is a term of the mean. Give variable=.")
    if terms:
        left_out = listing([name for name in columns if name not in terms], 12)
        notes.append(
            f"Ranked the terms {listing(list(terms.values()), 12)}, and not {left_out}. variable= "
            f"picks others."
        )
    return terms


def _column(frame: pd.DataFrame, term: str) -> pd.Series | None:
    if term in frame:
        return frame[term]
    match = _LEVEL.fullmatch(term)
    if match and ":" in (match[2] or match[1]):  # as a:site[York]
        levels = iter(match[3].split(", "))
        sides = [
            f"{side}[{next(levels, '')}]"
            if getattr(_column(frame, side), "dtype", np.dtype("O")).kind == "O"
            else side
            for side in match[2].split(":")
        ]
        return _product(frame, sides)
    if match and (factor := frame.get(match[1] or match[2])) is not None:
        is_level = factor.astype(str) == match[3]
        return is_level if is_level.any() else None
    if ":" in term:
        return _product(frame, term.split(":"))
    for name in frame:  # brms writes siteYork
        if not term.startswith(str(name)):
            continue
        plain = frame[name].astype(str).str.replace(" ", "").replace("True", "TRUE")
        if (is_level := plain == term.removeprefix(str(name))).any():
            return is_level
    return None


def _product(frame: pd.DataFrame, terms: list[str]) -> pd.Series | None:
    sides = [side for side in (_column(frame, term) for term in terms) if side is not None]
    return pd.concat(sides, axis=1).astype(float).prod(axis=1) if len(sides) == len(terms) else None


def with_term_columns(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The model's data, with a column for each name that is a level or a product of its own."""
    added = {name: _column(frame, name) for name in names if name not in frame}
    added = {name: column for name, column in added.items() if column is not None}
    return pd.concat([frame, pd.DataFrame(added)], axis=1) if added else frame
