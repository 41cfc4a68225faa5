"""The flags for a study's design."""

from pathlib import Path
from typing import Annotated, Any

from bayesrank._support.errors import InputError
from bayesrank.cli._flags import NO_VALUE, _flag, pairs


def _column(help: str) -> Any:
    return _flag("Study design", help, "COLUMN")


def _switch(name: str, help: str) -> Any:
    return _flag("Study design", help, NO_VALUE, name)


def lag_counts(given: list[str] | None) -> dict[str, int]:
    texts = pairs("--lags", given, "COLUMN=N")
    if not all(text.isdecimal() and int(text) for text in texts.values()):
        raise InputError("--lags needs a whole number above 0 for each column, such as price=4.")
    return {name: int(text) for name, text in texts.items()}


def limit_pair(given: str | None) -> tuple[float | None, float | None] | None:
    if given is None:
        return None
    try:
        lower, upper = (float(text) if text.strip() else None for text in given.split(","))
    except ValueError:
        raise InputError(
            f"--limits needs LOWER,UPPER, such as 0.5,100, and not {given!r}. For one limit, "
            "leave the other blank: 0.5, or ,100."
        ) from None
    return lower, upper


Event = Annotated[str | None, _column("1 for the event, 0 if censored. The target is the time.")]
Entry = Annotated[str | None, _column("The time from which a row is at risk.")]
Strata = Annotated[str | None, _column("Matched sets, or strata of a Cox model.")]
Censored = Annotated[
    str | None, _column("In place of --event: 0 for the event. Beside it: its label for censored.")
]
FollowUp = Annotated[str | None, _column("The time of the rows whose target is blank.")]
Cluster = Annotated[list[str] | None, _column("A random intercept for each label. Repeatable.")]
Together = Annotated[str | None, _column("Labels of rows that folds must keep together.")]
Psu = Annotated[str | None, _column("A survey's sampling units.")]
SurveyStrata = Annotated[str | None, _column("The strata that those were drawn within.")]
Weights = Annotated[str | None, _column("Sampling or inverse-probability weights.")]
Frequency = Annotated[str | None, _column("How many identical rows each row stands for.")]
Trials = Annotated[str | None, _column("The trials whose successes the target counts.")]
Exposure = Annotated[str | None, _column("For counts: the time or population at risk.")]
OrderedBy = Annotated[str | None, _column("Puts the rows in time order. Default: found if any.")]
NoOrder = Annotated[bool, _switch("--no-order", "The rows' order means nothing.")]
Lags = Annotated[
    list[str] | None,
    _flag("Study design", "Add up to N earlier values as terms. Repeatable.", "COLUMN=N"),
]
Slopes = Annotated[
    list[str] | None,
    _flag("Study design", "Effects that differ by cluster. Default: by the data.", "COLUMNS"),
]
NoSlopes = Annotated[bool, _switch("--no-slopes", "Fit no random slopes.")]
Kinship = Annotated[
    Path | None,
    _flag("Study design", "Relatedness: a PLINK, GCTA or GEMMA matrix, .bed or .fam.", "FILE"),
]
NoKinship = Annotated[bool, _switch("--no-kinship", "Ignore the families in a .fam file.")]
Limits = Annotated[
    str | None,
    _flag("Study design", "The target is censored here. Either may be blank.", "LOWER,UPPER"),
]
Counts = Annotated[
    bool | None,
    _switch("--counts/--no-counts", "The features are counts of unequal depth. Default: found."),
]
Levels = Annotated[
    list[str] | None,
    _flag("Study design", "An ordinal target's labels, lowest first: low,mid,high.", "LABELS"),
]
