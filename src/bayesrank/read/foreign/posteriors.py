"""Find the coefficients in another library's posterior, without importing that library."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing, suggestion
from bayesrank.read.foreign.formulas import brms_terms, common_terms, is_bambi
from bayesrank.read.inputs.frames import as_pandas

USUAL_NAMES = ("coef", "coefs", "coefficients", "beta", "betas", "b", "w", "weights")
_ELEMENT = re.compile(r"(.+)(?:\[(\d+)\]|\.(\d+))")  # beta[1], or beta.1 in CmdStan's own files
# What Stan, ArviZ and R's posterior package put beside the variables.
CHAIN_COLUMNS = ("chain__", ".chain", "chain")
COUNTERS = (*CHAIN_COLUMNS, ".draw", ".iteration", "draw")

NOT_COEFFICIENTS = ("(Intercept)", "Intercept", "sigma", "lprior", "mean_PPD", "log-posterior")

MANY_DRAWS = 100

Labelled = tuple[Any, list[Any] | None]
Wanted = str | Sequence[str] | None  # a vector of coefficients, or several scalars and vectors


def _checked(wanted: Sequence[str], variables: Any) -> list[str]:
    for name in wanted:
        if name not in variables:
            raise InputError(f"There is no variable {name!r}. {suggestion(name, variables)}")
    if not len(wanted):
        raise InputError("variable is an empty list. Name the variables to rank.")
    return list(dict.fromkeys(wanted))


def _side_by_side(parts: dict[str, tuple[Any, list[Any]]]) -> Labelled:
    """Each variable has values, and labels for each of their axes after those that count draws."""
    blocks, labels = [], []
    for name, (values, axes) in parts.items():
        blocks.append(np.reshape(values, (*np.shape(values)[: np.ndim(values) - len(axes)], -1)))
        labels += [f"{name}[{', '.join(map(str, at))}]" if at else name for at in product(*axes)]
    if len({block.shape[:-1] for block in blocks}) > 1:
        raise InputError(f"The variables {listing(list(parts))} have different numbers of draws.")
    return np.concatenate(blocks, axis=-1), labels


def _choose(variables: Mapping[str, bool], variable: str | None, notes: list[str]) -> str:
    """`variables` says of each whether it is a vector."""
    if variable is not None:
        return _checked([variable], variables)[0]
    if not variables:
        raise InputError("The draws hold no variables. Pass the array of coefficients' draws.")
    vectors = [name for name, is_vector in variables.items() if is_vector]
    likely = vectors if len(vectors) == 1 else [n for n in vectors if str(n).lower() in USUAL_NAMES]
    rivals = [name for name in variables if str(name).lower() in USUAL_NAMES]
    if len(likely) != 1 or (rivals and likely[0] not in rivals):
        raise InputError(
            f"Cannot tell which of {listing(list(variables), 12)} holds the "
            "coefficients. Name one vector, or a list of terms, with variable=."
        )
    if len(variables) > 1:
        notes.append(
            f"Took the variable {likely[0]!r} as the coefficients. variable= picks another."
        )
    return likely[0]


def _feature_dimensions(array: Any) -> list[str]:
    return [name for name in array.dims if name not in ("chain", "draw", "sample", "__sample__")]


def _draws_first(array: Any) -> Any:
    if "sample" in array.dims and "chain" in array.coords and "sample" in array.indexes:
        # From arviz.extract. Chains can only check each other if they are apart, and whole.
        chains = array.unstack("sample")
        if chains.size == array.size:
            array = chains
    features = _feature_dimensions(array)
    draws = sorted(set(array.dims) - set(features))  # chain sorts before draw
    return array.transpose(*draws, *features)


def _from_xarray(array: Any) -> Labelled:
    features = _feature_dimensions(array)
    if len(features) != 1:
        raise InputError(
            f"The coefficients need the dimensions chain, draw and one more, not {array.dims}."
        )
    labels = array[features[0]].to_numpy()
    only_count = any(np.array_equal(labels, first + np.arange(len(labels))) for first in (0, 1))
    return _draws_first(array).to_numpy(), None if only_count else list(labels)


def _from_dataset(
    posterior: Any, responses: list[str], variable: Wanted, notes: list[str]
) -> Labelled:
    if variable is None and is_bambi(posterior):
        variable = common_terms(posterior, responses, notes)
    if variable is None or isinstance(variable, str):
        kinds = {name: len(_feature_dimensions(a)) == 1 for name, a in posterior.data_vars.items()}
        return _from_xarray(posterior[_choose(kinds, variable, notes)])
    parts = {}
    for name in _checked(variable, posterior.data_vars):
        array = _draws_first(posterior[name])
        parts[name] = array.to_numpy(), [array[d].to_numpy() for d in _feature_dimensions(array)]
    return _side_by_side(parts)


def _from_frame(frame: pd.DataFrame, variable: Wanted, notes: list[str]) -> Labelled:
    """A column for each feature, or a sampler's table of every variable."""
    if "chain" in frame.index.names:
        frame = frame.reset_index()
    # ArviZ's to_dataframe names an element ("beta[0]", its label).
    given = {n[0]: n[1] for n in frame if isinstance(n, tuple) and _ELEMENT.fullmatch(str(n[0]))}
    if given:
        frame = frame.set_axis([n[0] if isinstance(n, tuple) else n for n in frame], axis=1)
    records = [name for name in frame if name in COUNTERS or str(name).endswith("__")]
    if records in (["chain"], ["draw"]):  # alone, either may be a feature
        records = []
    vectors: dict[str, dict[int, Any]] = {}
    for name in frame:
        if match := _ELEMENT.fullmatch(str(name)):
            vectors.setdefault(match[1], {})[int(match[2] or match[3])] = name
    chain = next((frame[name].to_numpy() for name in CHAIN_COLUMNS if name in records), None)
    is_usual = any(stem in USUAL_NAMES and len(parts) > 1 for stem, parts in vectors.items())
    if not isinstance(variable, str | None):
        members = {name: [name] for name in frame}
        members |= {stem: [parts[at] for at in sorted(parts)] for stem, parts in vectors.items()}
        labels: Any = [column for name in _checked(variable, members) for column in members[name]]
        frame = frame[labels]
    elif variable is None and (terms := brms_terms(list(frame), notes)):
        frame = frame[list(terms)]
        labels = list(terms.values())
    elif variable is not None or (vectors and records) or is_usual:
        elements = vectors[_choose(dict.fromkeys(vectors, True), variable, notes)]
        frame = frame[[elements[at] for at in sorted(elements)]]
        named = [given.get(name) for name in frame]
        labels = named if all(isinstance(label, str) for label in named) else None
        if len(vectors) == 1:
            notes.append(f"Took the columns {listing(list(frame), 2)} as the coefficients.")
    else:
        labels = None if isinstance(frame.columns, pd.RangeIndex) else list(frame)
        if records or "(Intercept)" in frame:
            records += [name for name in frame if name in NOT_COEFFICIENTS]
            frame = frame.drop(columns=records)
            labels = list(frame)
            notes.append(f"Ranked every column but {listing(records)}, which a sampler adds.")
    values = frame.to_numpy()
    if chain is None:
        return values, labels
    return [values[chain == c] for c in pd.unique(chain)], labels


def _require_draws_first(name: str, shapes: dict[str, tuple[int, ...]]) -> None:
    """PyStan 3 puts the draws last. Only another variable can show that they come first."""
    if all(shape[:1] == shapes[name][:1] for shape in shapes.values()) and any(
        shape[-1:] != shapes[name][-1:] for shape in shapes.values()
    ):
        return
    count, length = shapes[name]
    raise InputError(
        f"{name!r} may hold {count:,} draws of {length:,} features, or {length:,} draws of "
        f"{count:,}. Give it as an array of (draw, feature), such as draws[{name!r}].T."
    )


def _from_mapping(
    draws: Mapping[str, Any], leading: int | None, variable: Wanted, notes: list[str]
) -> Labelled:
    """`leading` axes count draws: two if chains are apart. None leaves that to the shapes."""
    shapes = {name: np.shape(values) for name, values in draws.items()}
    if leading is None:
        starts = {shape[:2] for shape in shapes.values()}
        leading = 2 if len(starts) == 1 and max(map(len, shapes.values())) > 2 else 1
    if not isinstance(variable, str | None):
        names = _checked(variable, draws)
        return _side_by_side({k: (draws[k], list(map(range, shapes[k][leading:]))) for k in names})
    chosen = _choose({k: len(shape) == leading + 1 for k, shape in shapes.items()}, variable, notes)
    if len(shapes[chosen]) != leading + 1:
        raise InputError(
            f"The variable {chosen!r} has the shape {shapes[chosen]}, which is not that of a "
            "vector of coefficients. Name another, or pass the array of draws itself."
        )
    if leading == 1 and shapes[chosen][1] > max(shapes[chosen][0], MANY_DRAWS):
        _require_draws_first(chosen, shapes)
    return draws[chosen], None


def _unwrap(draws: Any, variable: Wanted, notes: list[str]) -> Labelled:
    draws = as_pandas(draws)
    if isinstance(draws, pd.DataFrame):
        return _from_frame(draws, variable, notes)
    if hasattr(draws, "groups") and not hasattr(draws, "posterior") and not hasattr(draws, "dims"):
        raise InputError("These results have no posterior group. Sample the posterior first.")
    responses = list(getattr(getattr(draws, "observed_data", None), "data_vars", ()))
    if hasattr(draws, "posterior"):  # InferenceData or DataTree, from ArviZ, PyMC or Bambi
        draws = draws.posterior
    if hasattr(draws, "data_vars"):
        return _from_dataset(draws, responses, variable, notes)
    if hasattr(draws, "dims"):
        return _from_xarray(draws)
    if hasattr(draws, "draws_pd"):  # CmdStanPy
        return _from_frame(draws.draws_pd(), variable, notes)
    if hasattr(draws, "get_samples"):  # NumPyro
        return _from_mapping(draws.get_samples(group_by_chain=True), 2, variable, notes)
    if isinstance(draws, Mapping):
        return _from_mapping(draws, None, variable, notes)
    if variable is not None:
        raise InputError("variable picks from a model's variables, but the draws are one array.")
    return draws, None


def coefficient_draws(draws: Any, variable: Wanted, notes: list[str]) -> tuple[Array, Any]:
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
