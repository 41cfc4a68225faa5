"""Find the coefficients in another library's posterior, without importing that library."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._arrays import Array
from bayesrank._errors import InputError, listing, suggestion
from bayesrank.features.source import library_of

USUAL_NAMES = ("coef", "coefs", "coefficients", "beta", "betas", "b", "w", "weights")
_ELEMENT = re.compile(r"(.+)\[\d+\]")

Labelled = tuple[Any, list[Any] | None]


def _choose(variables: Mapping[str, bool], variable: str | None, notes: list[str]) -> str:
    """`variables` says of each whether it is a vector."""
    if variable is not None:
        if variable not in variables:
            raise InputError(
                f"There is no variable {variable!r}. {suggestion(variable, variables)}"
            )
        return variable
    vectors = [name for name, is_vector in variables.items() if is_vector]
    likely = vectors if len(vectors) == 1 else [n for n in vectors if n.lower() in USUAL_NAMES]
    if len(likely) != 1:
        raise InputError(
            f"Cannot tell which of {listing(vectors or list(variables), 12)} holds the "
            "coefficients. Name one vector with variable=."
        )
    if len(variables) > 1:
        notes.append(
            f"Took the variable {likely[0]!r} as the coefficients. variable= picks another."
        )
    return likely[0]


def _feature_dimensions(array: Any) -> list[str]:
    return [name for name in array.dims if name not in ("chain", "draw", "sample", "__sample__")]


def _from_xarray(array: Any) -> Labelled:
    features = _feature_dimensions(array)
    if len(features) != 1:
        raise InputError(
            f"The coefficients need the dimensions chain, draw and one more, not {array.dims}."
        )
    draws = sorted(set(array.dims) - set(features))  # chain sorts before draw
    labels = array[features[0]].to_numpy()
    return array.transpose(*draws, *features).to_numpy(), (
        None if labels.dtype.kind in "iu" else list(labels)
    )


def _from_frame(frame: pd.DataFrame, variable: str | None, notes: list[str]) -> Labelled:
    """A column for each feature, or Stan's table of every variable."""
    if "lp__" not in frame and variable is None:
        return frame.to_numpy(), None if isinstance(frame.columns, pd.RangeIndex) else list(frame)
    stems = {name: match[1] for name in frame if (match := _ELEMENT.fullmatch(str(name)))}
    chosen = _choose(dict.fromkeys(stems.values(), True), variable, notes)
    columns = [name for name, stem in stems.items() if stem == chosen]
    if "chain__" not in frame:
        return frame[columns].to_numpy(), None
    return [chain[columns].to_numpy() for _, chain in frame.groupby("chain__")], None


def _unwrap(draws: Any, variable: str | None, notes: list[str]) -> Labelled:
    if hasattr(draws, "posterior"):  # InferenceData or DataTree, from ArviZ or PyMC
        draws = draws.posterior
    if hasattr(draws, "data_vars"):
        kinds = {name: len(_feature_dimensions(a)) == 1 for name, a in draws.data_vars.items()}
        return _from_xarray(draws[_choose(kinds, variable, notes)])
    if hasattr(draws, "dims"):
        return _from_xarray(draws)
    if hasattr(draws, "draws_pd"):  # CmdStanPy
        draws = draws.draws_pd()
    if library_of(draws) == "polars":
        draws = pd.DataFrame(draws.to_numpy(), columns=draws.columns)
    if isinstance(draws, pd.DataFrame):
        return _from_frame(draws, variable, notes)
    if hasattr(draws, "get_samples"):  # NumPyro
        draws = draws.get_samples(group_by_chain=True)
        return draws[_choose({k: np.ndim(v) == 3 for k, v in draws.items()}, variable, notes)], None
    if isinstance(draws, Mapping):
        most = max([2, *map(np.ndim, draws.values())])
        kinds = {name: np.ndim(values) == most for name, values in draws.items()}
        return draws[_choose(kinds, variable, notes)], None
    if variable is not None:
        raise InputError("variable picks from a model's variables, but the draws are one array.")
    return draws, None


def coefficient_draws(draws: Any, variable: str | None, notes: list[str]) -> tuple[Array, Any]:
    """(chain, draw, feature) values, and the features' names if the draws carry them."""
    unwrapped, labels = _unwrap(draws, variable, notes)
    try:
        values = np.asarray(unwrapped)
        if values.dtype.kind != "f":
            values = values.astype(float, casting="unsafe" if values.dtype == object else "safe")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The draws must be real numbers, in chains of one length: {error}"
        ) from error
    if not 1 <= values.ndim <= 3 or not values.size:
        raise InputError(
            f"The draws must be (draw, feature) or (chain, draw, feature), not {values.shape}."
        )
    return values.reshape((1,) * (3 - values.ndim) + values.shape), labels
