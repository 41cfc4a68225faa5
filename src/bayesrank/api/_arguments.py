"""Check the arguments that the front doors share."""

import secrets
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayesrank._support.errors import InputError, check_choice, check_count, check_probability
from bayesrank.draws.ordering import ORDERS
from bayesrank.measures import MEASURES
from bayesrank.pipeline.settings import Settings
from bayesrank.posterior.sampling import Sampling
from bayesrank.priors import _REGISTRY, Prior
from bayesrank.read.inputs.roles import Limits
from bayesrank.read.outcome.design import CLUSTER_ROLES


def _prior(prior: str | Prior) -> Prior | None:
    if isinstance(prior, Prior):
        return prior
    check_choice("prior", prior, ["auto", *_REGISTRY])
    return None if prior == "auto" else _REGISTRY[prior]()


def seed_of(rng: Any) -> int:
    """One integer stands for any source of randomness, so that a result can name its seed."""
    if rng is None:
        return secrets.randbits(32)
    if isinstance(rng, Integral):
        return check_count("The seed (rng)", rng, 0)
    if isinstance(rng, np.random.RandomState):
        return int(rng.randint(2**31))
    try:
        return int(np.random.default_rng(rng).integers(2**53))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"rng must be a whole number or a NumPy Generator, not {rng!r}."
        ) from error


def _is_list(given: Any) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str)


def checked_curves(given: Any) -> Any:
    if _is_list(given):
        return list(given)
    if given not in ("auto", True, False):
        raise InputError(
            f"nonlinear must be 'auto', True, False or a list of columns, not {given!r}."
        )
    return given if given == "auto" else bool(given)


def checked_pairs(given: Any) -> Any:
    if not _is_list(given) and given in ("auto", True, False, None):
        return given if given == "auto" else bool(given)
    pairs = [tuple(p) if _is_list(p) else () for p in (given if _is_list(given) else [given])]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(
            "interactions must be 'auto', True, False or a list of pairs such as "
            f"[('age', 'dose')], not {given!r}."
        )
    return pairs


def checked_lags(given: Any) -> dict[Any, int]:
    if not isinstance(given, Mapping | None):
        raise InputError("lags must map a column to a number of earlier values: {'price': 4}.")
    return {
        name: check_count(f"lags of {name!r}", count, 1) for name, count in (given or {}).items()
    }


def checked_slopes(given: Any) -> Any:
    if _is_list(given) or given in (False, None):
        return list(given) if _is_list(given) else []
    if given is True:
        raise InputError("slopes must be 'auto', False or a list of columns, not True.")
    return given if given == "auto" else [given]


def checked_counts(given: Any) -> bool | str:
    if _is_list(given) or given not in ("auto", True, False):
        raise InputError(f"counts must be 'auto', True or False, not {given!r}.")
    return given if given == "auto" else bool(given)


def checked_limits(given: Any) -> Limits | None:
    if given is None:
        return None
    pair = list(given) if _is_list(given) else []
    numbers = [each for each in pair if each is not None]
    if len(pair) != 2 or not all(isinstance(each, Real) and each == each for each in numbers):
        raise InputError(
            f"limits must be (lower, upper), each a number or None, such as (0.5, None), not "
            f"{given!r}."
        )
    if len(numbers) == 2 and numbers[0] >= numbers[1]:
        raise InputError(f"The lower of the limits must be below the upper, and they are {given}.")
    lower, upper = (None if each is None or np.isinf(each) else float(each) for each in pair)
    return None if lower is None and upper is None else (lower, upper)


def cluster_roles(given: Any) -> dict[str, Any]:
    """A list of names or of columns is several clusters. A list of labels is one."""
    if len(getattr(given, "columns", ())) > 1:
        given = [given[name] for name in given.columns]
    if not isinstance(given, list | tuple):
        return {"cluster": given}
    if len(given) <= len(CLUSTER_ROLES):
        return dict(zip(CLUSTER_ROLES, given, strict=False))
    # Labels repeat, and names do not. Counts are seldom so few that each row is its own cluster.
    are_names = all(isinstance(each, str) for each in given) and len(set(given)) == len(given) < 10
    if are_names or np.ndim(given[0]):
        raise InputError(f"cluster takes up to {len(CLUSTER_ROLES)} columns, not {len(given)}.")
    return {"cluster": given}


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")


def checked_settings(
    prior: str | Prior,
    order: str,
    level: float,
    draws: int | None,
    chains: int,
    rng: Any,
    n_jobs: int | None,
    max_seconds: float | None,
    measure: str,
) -> Settings:
    check_choice(
        "measure", measure, [*(name for name, each in MEASURES.items() if each.compute), "alone"]
    )
    if max_seconds is not None and not (
        isinstance(max_seconds, Real) and 0 < float(max_seconds) < np.inf
    ):
        raise InputError(f"max_seconds must be a positive number, not {max_seconds!r}.")
    check_choice("order", order, ORDERS)
    check_jobs(n_jobs)
    sampling = Sampling(
        _prior(prior),
        None if draws is None else check_count("draws", draws, 1),
        check_count("chains", chains, 1),
        max_seconds,
    )
    level = check_probability("level", level)
    return Settings(sampling, MEASURES[measure], order, level, seed_of(rng))
