"""The commands' use of the fitted model: predictions, and the file of effects."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bayesrank._files import atomic_write
from bayesrank._notes import Notes
from bayesrank._text import printable
from bayesrank.cli._output import print_notes
from bayesrank.cli._streams import print_result
from bayesrank.results import export, signals
from bayesrank.results.predict import predict, predictor_of
from bayesrank.results.ranking import Ranking
from bayesrank.tables import ReadOptions


def _separator(file: Path | None) -> str:
    return "\t" if file is not None and file.suffix.lower() == ".tsv" else ","


def _write(text: str, file: Path) -> None:
    with atomic_write(file) as stream:
        stream.write(text.encode(errors="backslashreplace"))


def write_effects(ranking: Ranking, per: dict[str, float], file: Path) -> None:
    _write(export.effects_as_csv(ranking._contents, per, _separator(file)), file)


def write_frame(frame: pd.DataFrame, file: Path) -> None:
    _write(export.frame_as_csv(frame, _separator(file)), file)


def write_signals(ranking: Ranking, file: Path) -> None:
    write_frame(signals.by_member(ranking._contents), file)


def reading_for(ranking: Ranking, options: ReadOptions) -> ReadOptions:
    """The model, not the new file, decides which columns hold labels."""
    predictor = predictor_of(ranking._contents)
    encoder, offsets = predictor.encoder, [*map(predictor.outcome.get, ("offset", "exposure"))]
    unread = tuple(name for name in encoder.columns[encoder.first_terms < 0] if name not in offsets)
    levels = tuple(each.name for each in encoder.expansions.values() if each.levels is not None)
    return replace(options, as_text=unread, verbatim=levels, keep_empty=True)


def write_predictions(ranking: Ranking, table: Any, file: Path | None) -> None:
    facts, notes = ranking._contents.facts, Notes()
    predicted = predict(ranking._contents, table, None, None, notes)
    index = getattr(table, "samples", table).index
    if isinstance(predicted, pd.DataFrame):
        frame = predicted.rename(columns=lambda label: f"P({facts.target} = {label})")
    else:
        name = f"P({facts.target} = {facts.classes[1]})" if facts.classes else facts.target
        if "trials" in predictor_of(ranking._contents).outcome:
            name = f"P({facts.target})"
        name = (facts.link and facts.link.prediction) or name
        frame = pd.DataFrame({name: predicted}, index)
    if isinstance(index, pd.RangeIndex):
        frame = frame.rename_axis("row")
    print_notes([note.text for note in (*facts.warnings, *notes)])
    text = export.frame_as_csv(frame, _separator(file))
    if file is None:
        print_result(text, is_data=True)
    else:
        _write(text, file)
        print(f"Wrote {printable(file)}", file=sys.stderr)
