"""The terms of a Bambi model: a scalar for each number, and a vector for each factor."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from bayesrank._support.errors import InputError, listing

FAMILY_PARAMETERS = ("sigma", "alpha", "kappa", "nu", "lam", "psi")
# Group-specific terms have a bar, as in 1|site, and so do their spreads.
_NOT_A_TERM = re.compile(r"Intercept|.*\|.*|(.+_)?threshold")
_LEVEL = re.compile(r"(?:C\((\w+)\)|([^\[]+))\[(.+)\]")  # site[Leeds], or C(site)[Leeds]


def is_bambi(posterior: Any) -> bool:
    """Its attributes say so, but these are lost when results are cut or converted."""
    variables = posterior.data_vars
    return (
        posterior.attrs.get("modeling_interface") == "bambi"
        or any(f"{name}_dim" in array.dims for name, array in variables.items())
        or ("Intercept" in variables and all(array.ndim == 2 for array in variables.values()))
    )


def common_terms(posterior: Any, responses: list[str], notes: list[str]) -> list[str]:
    """All variables but the intercept, the family's parameters, random effects and fitted means."""
    variables = posterior.data_vars
    # Before version 0.14, a parameter's name began with the response's.
    parameters = {*FAMILY_PARAMETERS, *(f"{y}_{p}" for y in responses for p in FAMILY_PARAMETERS)}
    modelled = tuple(f"{name}_" for name in parameters if f"{name}_Intercept" in variables)

    def is_term(name: str, array: Any) -> bool:
        is_parameter = (name in parameters or name.endswith("_sigma")) and (array > 0).all()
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


def with_indicators(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The model's data, with a 0/1 column for each name that is a level of one of its factors."""
    added = {}
    for name in names:
        if name not in frame and (match := _LEVEL.fullmatch(name)):
            factor = frame.get(match[1] or match[2])
            if factor is not None and (is_level := factor.astype(str) == match[3]).any():
                added[name] = is_level
    return pd.concat([frame, pd.DataFrame(added)], axis=1) if added else frame
