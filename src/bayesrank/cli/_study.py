"""The flags for a study's design."""

from typing import Annotated, Any

from bayesrank.cli._flags import _flag


def _column(help: str) -> Any:
    return _flag("Study design", help, "COLUMN")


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
Levels = Annotated[
    list[str] | None,
    _flag("Study design", "An ordinal target's labels, lowest first: low,mid,high.", "LABELS"),
]
