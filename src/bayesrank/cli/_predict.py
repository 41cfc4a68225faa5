"""The work of the commands that take a saved ranking to new rows."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes
from bayesrank._support.text import printable
from bayesrank.cli import _input
from bayesrank.cli._streams import print_notes, print_result, separator_for, write_text
from bayesrank.read.files import ReadOptions
from bayesrank.results import export, storage
from bayesrank.results.contents import Contents
from bayesrank.results.explain import explanation_at, parts_of_rows
from bayesrank.results.fit_line import score_name
from bayesrank.results.placing import Beside, placed, predictor_of
from bayesrank.results.predict import predict
from bayesrank.results.row_effects import row_effects
from bayesrank.results.score import as_series, score


def _reading_for(contents: Contents, options: ReadOptions, has_outcome: bool) -> ReadOptions:
    """The model, not the new file, decides which columns hold labels, and what means missing."""
    predictor = predictor_of(contents)
    encoder = predictor.encoder
    offsets = [predictor.outcome.get("offset"), predictor.outcome.get("exposure")]
    if has_outcome:
        offsets += [*predictor.outcome.values(), *predictor.event.values()]
    unread = tuple(name for name in encoder.columns[encoder.first_terms < 0] if name not in offsets)
    levels = {each.name: each.levels for each in encoder.expansions.values() if each.levels}
    if has_outcome and contents.facts.classes:
        levels[predictor.outcome["target"]] = contents.facts.classes
    return replace(
        options,
        na=(*options.na, *predictor.habits.na),
        usual_decimal=predictor.habits.decimal,
        as_text=unread,
        verbatim=tuple(levels),
        levels=levels,
        keep_empty=True,
    )


def open_rows(
    saved: Path,
    file: str,
    reading: dict[str, Any],
    pheno: Path | None,
    covar: Path | None,
    has_outcome: bool = False,
) -> tuple[Contents, Any]:
    """The ranking, and the table of new rows."""
    contents = storage.read(saved)
    options = _reading_for(contents.model, ReadOptions(**reading), has_outcome)
    data = _input.read(file, options, pheno, covar)
    has_codes = bool(reading["na"])
    print_notes([text for text in data.notes if has_codes or not text.endswith("matched no cell.")])
    return contents, data.table


def _write(contents: Contents, frame: pd.DataFrame, notes: Notes, file: Path | None) -> None:
    if isinstance(frame.index, pd.RangeIndex):
        frame = frame.rename_axis("row")
    if frame.columns.nlevels > 1:
        frame = frame.set_axis([": ".join(names) for names in frame.columns], axis=1)
    print_notes([note.text for note in (*contents.facts.warnings, *notes)])
    text = export.frame_as_csv(frame, separator_for(file))
    if file is None:
        print_result(text, is_data=True)
    else:
        write_text(text, file)
        print(f"Wrote {printable(file)}", file=sys.stderr)


def _draw(contents: Contents, subject: Any, file: Path, top: int | None = None) -> None:
    from bayesrank.results.plots import write_plot

    print_notes(write_plot(contents, subject.kind, top, file, subject))
    print(f"Wrote {printable(file)}", file=sys.stderr)


def _prediction_name(contents: Contents, time: float | None) -> str:
    facts = contents.facts
    if time is not None:
        return f"P(event by {facts.target} = {time:g})"
    if facts.link and facts.link.prediction:
        return facts.link.prediction
    if "trials" in predictor_of(contents).outcome:
        return f"P({facts.target})"
    return f"P({facts.target} = {facts.classes[1]})" if facts.classes else str(facts.target)


def write_predictions(
    contents: Contents, table: Any, time: float | None, interval: float | None, file: Path | None
) -> None:
    notes = Notes()
    predicted = predict(contents, table, Beside(), notes, time, interval)
    if isinstance(predicted, pd.DataFrame) and interval and predicted.columns.nlevels == 1:
        frame = predicted.rename(columns={"prediction": _prediction_name(contents, time)})
    elif isinstance(predicted, pd.DataFrame):
        target = contents.facts.target
        frame = predicted.rename(columns=lambda label: f"P({target} = {label})", level=0)
    else:
        index = getattr(table, "samples", table).index
        frame = pd.DataFrame({_prediction_name(contents, time): predicted}, index)
    _write(contents, frame, notes, file)


def _place_of(row: str | None, index: pd.Index) -> int:
    if row is None and len(index) == 1:
        return 0
    labels = list(map(str, index))
    if row is None or labels.count(row) != 1:
        raise InputError(
            f"--plot draws one row, so name one in --row. The rows are {listing(labels, 3)}."
        )
    return labels.index(row)


def write_explanations(
    contents: Contents,
    table: Any,
    file: Path | None,
    plot: Path | None,
    row: str | None,
    top: int | None,
) -> None:
    notes = Notes()
    rows = placed(contents, table, Beside(), notes)
    frame = parts_of_rows(contents, rows)
    if plot is None and row is None:
        _write(contents, frame, notes, file)
        return
    place = _place_of(row, rows.index)
    _write(contents, frame.iloc[place : place + 1], notes, file)
    if plot is not None:
        _draw(contents, explanation_at(contents, rows, place), plot, top)


def write_score(
    contents: Contents, table: Any, target: str | None, file: Path | None, plot: Path | None
) -> None:
    notes = Notes()
    heldout = score(contents, table, target or contents.facts.target, {}, notes)
    index = pd.Index([score_name(contents.facts)], name="kind")
    _write(contents, pd.DataFrame([as_series(heldout).to_dict()], index), notes, file)
    if plot is not None:
        _draw(contents, heldout, plot)


def write_row_effects(contents: Contents, table: Any, file: Path | None) -> None:
    notes = Notes()
    _write(contents, row_effects(contents, table, Beside(), notes), notes, file)
