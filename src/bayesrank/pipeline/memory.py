"""Refuse an impossible run before the first pass over a large X."""

from bayesrank.design.weighting import require_memory_to_copy
from bayesrank.families import FAMILIES
from bayesrank.pipeline.settings import Settings
from bayesrank.read.inputs.roles import Request
from bayesrank.read.rows import Rows
from bayesrank.samplers.plan import require_memory_for_ridge


def require_memory(rows: Rows, request: Request, settings: Settings) -> None:
    prior, columns = settings.sampling.prior, rows.columns
    may_be_gaussian = request.family == "auto" or FAMILIES[request.family].is_gaussian
    if prior and prior._has_closed_form and may_be_gaussian and "event" not in rows.outcome:
        require_memory_for_ridge(len(rows.numbers), len(columns.plain) + len(columns.others))
    if {"weights", "frequency", "strata", "cluster"} & set(rows.outcome):
        require_memory_to_copy(len(rows.numbers), len(columns.plain))
