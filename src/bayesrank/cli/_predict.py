"""The work of `bayesrank predict`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bayesrank._support.notes import Notes
from bayesrank._support.text import printable
from bayesrank.cli._streams import print_notes, print_result, separator_for, write_text
from bayesrank.read.files import ReadOptions
from bayesrank.results import export
from bayesrank.results.contents import Contents
from bayesrank.results.predict import predict, predictor_of


def reading_for(contents: Contents, options: ReadOptions) -> ReadOptions:
    """The model, not the new file, decides which columns hold labels, and what means missing."""
    predictor = predictor_of(contents)
    encoder = predictor.encoder
    offsets = [predictor.outcome.get("offset"), predictor.outcome.get("exposure")]
    unread = tuple(name for name in encoder.columns[encoder.first_terms < 0] if name not in offsets)
    levels = {each.name: each.levels for each in encoder.expansions.values() if each.levels}
    return replace(
        options,
        na=(*options.na, *predictor.habits.na),
        usual_decimal=predictor.habits.decimal,
        as_text=unread,
        verbatim=tuple(levels),
        levels=levels,
        keep_empty=True,
    )


def write_predictions(
    contents: Contents, table: Any, time: float | None, file: Path | None
) -> None:
    facts = contents.facts
    notes = Notes()
    predicted = predict(contents, table, None, None, notes, time=time)
    index = getattr(table, "samples", table).index
    if isinstance(predicted, pd.DataFrame):
        frame = predicted.rename(columns=lambda label: f"P({facts.target} = {label})")
    else:
        name = f"P({facts.target} = {facts.classes[1]})" if facts.classes else facts.target
        if "trials" in predictor_of(contents).outcome:
            name = f"P({facts.target})"
        if facts.link and facts.link.prediction:
            name = facts.link.prediction
        if time is not None:
            name = f"P(event by {facts.target} = {time:g})"
        frame = pd.DataFrame({name: predicted}, index)
    if isinstance(index, pd.RangeIndex):
        frame = frame.rename_axis("row")
    print_notes([note.text for note in (*facts.warnings, *notes)])
    text = export.frame_as_csv(frame, separator_for(file))
    if file is None:
        print_result(text, is_data=True)
    else:
        write_text(text, file)
        print(f"Wrote {printable(file)}", file=sys.stderr)
