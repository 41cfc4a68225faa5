"""What was done to the data, and how the run went, in words fit for a paper."""

import numpy as np

from bayesrank._support.errors import counted
from bayesrank._support.notes import Note
from bayesrank.results.contents import Contents
from bayesrank.results.plots.wording import named
from bayesrank.samplers.convergence import LEADERS

MOST_COLUMNS = 30
DATA_NOTES = ("dropped_rows", "set_aside", "left_out", "missing_code", "far_target", "imputed")
REPAIRS = {
    "suspect_values": "Values that stood apart from the rest had terms of their own, in {}.",
    "far_values": "Rows with a far value that would have decided the order were left out, in {}.",
    "pooled_levels": "The rarest levels of {} were pooled.",
    "repeated_rows": "Rows that were copies of others were counted once.",
    "repeated_ids": "Rows with the same {} counted as one unit.",
    "cancelling": (
        "The importances of {}, whose effects largely cancel, were capped at six times their "
        "joint variance."
    ),
}


def _as_reported(note: Note) -> str:
    done = note.headline.removesuffix(".").partition(", so intervals")[0]
    return f"We {done[0].lower()}{done[1:]}."


def data_sentences(contents: Contents) -> list[str]:
    facts = contents.facts
    sentences = []
    for note in (note for kind in DATA_NOTES for note in facts.notes if note.kind == kind):
        sentences.append(_as_reported(note))
        if any(repr(name) not in note.text for name in note.columns):
            sentences.append(f"Those columns were {named(note.columns, MOST_COLUMNS)}.")
    for kind, text in REPAIRS.items():
        if found := [note for note in facts.notes if note.kind == kind and note.severity == "info"]:
            names = [name for note in found for name in note.columns]
            sentences.append(text.format(named(names or [""], MOST_COLUMNS)))
    for note in (note for note in facts.notes if note.kind in ("series", "kinship", "lags")):
        sentences.append(note.headline if note.kind != "lags" else _as_reported(note))
    if facts.imputations > 1:
        sentences.append(
            "Imputation was by chained equations that included the outcome, with predictive mean "
            "matching for numbers and linear discriminants for labels."
        )
    if facts.fit.events is not None:
        events = round(facts.fit.events)
        sentences.append(f"There {'was' if events == 1 else 'were'} {counted(events, 'event')}.")
    return sentences


def convergence_sentences(contents: Contents) -> list[str]:
    facts = contents.facts
    sentences = []
    checked = contents.table.nlargest(LEADERS, "importance")[["rhat", "ess"]]
    if not facts.exact and np.isfinite(checked.to_numpy()).all():
        sentences.append(
            f"For the {counted(len(checked), 'leading feature')}, R-hat was at most "
            f"{checked['rhat'].max():.3f} and the effective sample size at least "
            f"{checked['ess'].min():,.0f}."
        )
    if not facts.converged:
        sentences.append("The draws did not pass the convergence checks.")
    if facts.evidence is False:
        sentences.append(
            "There was no evidence that any feature was related to the outcome, so the order may "
            "be chance."
        )
    return sentences
