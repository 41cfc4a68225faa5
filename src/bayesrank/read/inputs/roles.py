"""What the user asked to be done with which columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bayesrank._support import defaults
from bayesrank._support.errors import InputError, listing
from bayesrank.read.inputs.adjusters import adjusted_columns
from bayesrank.read.inputs.source import Source
from bayesrank.read.outcome.design import CLUSTER_ROLES

Limits = tuple[float | None, float | None]


@dataclass(frozen=True)
class Request:
    """The arguments of `rank` that concern the data, as given."""

    family: str = defaults.FAMILY
    groups: Any = None
    adjust: Any = ()
    exclude: Any = ()
    categorical: Any = ()
    keep: Any = ()
    nonlinear: Any = defaults.NONLINEAR  # "auto", True, False or a list of columns
    interactions: Any = defaults.INTERACTIONS  # "auto", True, False or a list of pairs
    modifiers_of: Any = None  # a column, which is adjusted for and paired with every feature
    robust: bool = defaults.ROBUST
    #: Whether the prior can give a term low odds. If not, no doubtful term is kept.
    has_prior_odds: bool = True
    missing: str = defaults.MISSING
    positive: Any = None
    reference: Any = None
    ordered_by: Any = defaults.ORDERED_BY  # "auto", None or a column
    lags: dict[Any, int] = field(default_factory=dict)
    lagged: Any = None  # their `Lags`, once the columns have been made
    slopes: Any = defaults.SLOPES  # "auto" or a list of columns
    kinship: Any = None
    limits: Limits | None = None
    counts: bool | str = defaults.COUNTS
    #: If the rows were made from summary statistics, how many real ones they stand for.
    summarised_rows: int | None = None
    #: The parts of the outcome, by role: "target", and any that go with it, such as "offset".
    outcome: dict[str, Any] = field(default_factory=dict)


@dataclass
class Roles:
    """Columns by number."""

    groups: dict[str, list[int]]
    adjust: list[int]
    categorical: set[int]
    unused: set[int]  # excluded, or part of the outcome
    #: Named for some use, and so never set aside on a guess.
    wanted: set[int]
    kept: set[int]  # to be taken as they are
    references: dict[int, Any]  # the level that the others are compared with


def _without_overlaps(groups: dict[str, list[int]], source: Source) -> dict[str, list[int]]:
    """Columns that several groups share become a group, so that no effect counts twice."""
    homes: dict[int, list[str]] = {}
    for name, members in groups.items():
        for j in members:
            homes.setdefault(j, []).append(name)
    if not (shared := [source.names[j] for j, names in homes.items() if len(names) > 1]):
        return groups
    parted: dict[str, list[int]] = {name: [] for name, members in groups.items() if not members}
    for j, names in homes.items():
        parted.setdefault(" & ".join(names), []).append(j)
    text = (
        f"Some columns are in several groups: {listing(shared)}. Each such overlap is ranked by "
        "itself, under the groups' names joined by &, and a group has only its own columns."
    )
    source.notes.add("overlapping_groups", text, shared)
    return parted


def resolve_roles(source: Source, request: Request, outcomes: dict[str, int | None]) -> Roles:
    """`outcomes` has the column of X, if any, in each role of the outcome."""
    if not isinstance(request.groups, Mapping | None):
        raise InputError("groups must map each group's name to its columns: {'name': ['a', 'b']}.")
    groups = {
        str(name): source.find_all(members, f"the group {str(name)!r}")
        for name, members in (request.groups or {}).items()
    }
    groups = _without_overlaps(groups, source)
    if not isinstance(request.reference, Mapping | None):
        raise InputError("reference must map a column to its reference level: {'site': 'Leeds'}.")
    adjust = adjusted_columns(source, request.adjust)
    if request.modifiers_of is not None:
        adjust = list(dict.fromkeys([*adjust, source.find(request.modifiers_of, "modifiers_of")]))
    references = {source.find(k, "reference"): v for k, v in (request.reference or {}).items()}
    exclude = source.find_all(request.exclude, "exclude")
    categorical = set(source.find_all(request.categorical, "categorical")) | set(references)
    keep = source.find_all(request.keep, "keep")
    unused = {*exclude, *(j for j in outcomes.values() if j is not None)}
    # A cluster that is adjusted for has a fixed effect for each label.
    fixed = {outcomes.get(role) for role in CLUSTER_ROLES}.intersection(adjust)
    categorical.update(j for j in adjust if j in fixed)
    unused -= fixed
    adjust += [j for j in source.covariates if j not in unused and j not in adjust]
    grouped = {j for members in groups.values() for j in members}
    for j in sorted(set(source.annotations) - {*unused, *adjust, *keep, *grouped}):
        unused.add(j)
        remedy = ". To use a column about the samples, name it in adjust or keep."
        source.notes.about("left_out", source.names[j], "Left out", remedy)

    claims = [(f"the {role}", [j]) for role, j in outcomes.items() if j is not None]
    beside = {j for role, j in outcomes.items() if role not in ("target", "offset")}
    exclude = [j for j in exclude if j not in beside]  # such a column is not ranked anyway
    claims += [("in adjust", [j for j in adjust if j not in fixed]), ("in exclude", exclude)]
    claims += [(f"in the group {name!r}", members) for name, members in groups.items()]
    claimed: dict[int, str] = {}
    for role, columns in claims:
        if not columns and "group" in role:
            raise InputError(f"There are no columns {role}. Give it some, or remove it.")
        for j in columns:
            if claimed.setdefault(j, role) != role:
                raise InputError(
                    f"Column {source.names[j]!r} is both {claimed[j]} and {role}. Give it one role."
                )
    for j, name in enumerate(source.names if groups else ()):
        if name in groups and j not in grouped | unused:
            raise InputError(f"The group {name!r} has the name of a column outside it. Rename it.")
    for j in sorted(unused.intersection(references))[:1]:
        raise InputError(
            f"reference names {source.names[j]!r}, which is not a feature or an adjusted column. "
            "To choose the class of the target, use positive (--positive)."
        )
    wanted = {*adjust, *categorical, *keep, *grouped}
    return Roles(groups, adjust, categorical, unused, wanted, set(keep), references)
