"""The study's design, in words fit for a paper."""

from bayesrank.read.outcome.design import CLUSTER_ROLES, OTHER_CLUSTERS
from bayesrank.results.contents import Contents

_SENTENCES = {
    "entry": "Each row was at risk from the time in “{}”.",
    "strata": "Each stratum of “{}” had its own baseline, which was conditioned away, and "
    "variances were taken within strata.",
    "cluster": "Each cluster of “{}” had a normal random intercept, whose variance was learned.",
    **dict.fromkeys(OTHER_CLUSTERS, "So had each of “{}”."),
    "frequency": "Each row was counted as often as “{}” says.",
    "trials": "The target was the number of successes among the trials in “{}”.",
    "exposure": "The logarithm of the exposure “{}” was an offset.",
    "weights": "Rows were weighted by “{}”.",
    "psu": "Variances allowed for the sampling units in “{}”.",
    "survey_strata": "They allowed for sampling within the strata of “{}”.",
}


def study_sentences(contents: Contents) -> list[str]:
    columns = {} if contents.predictor is None else contents.predictor.outcome
    # Only the note knows the event's code.
    notes = [note for note in contents.facts.notes if note.kind == "positive_class"]
    events = [note.text for note in notes if "event" in columns]
    units = [note.text for note in contents.facts.notes if note.kind == "cluster_units"]
    if units:
        columns = {role: name for role, name in columns.items() if role not in CLUSTER_ROLES}
    others = [text.format(columns[role]) for role, text in _SENTENCES.items() if role in columns]
    return events + units + others
