"""The commands that take a saved ranking to the rows of a file."""

from pathlib import Path

from bayesrank._support.errors import InputError
from bayesrank.cli import _flags as flags
from bayesrank.cli._output import NOT_TEXT, Destinations, with_companions
from bayesrank.cli._shared_flags import Reading, with_flag_sets


def _check_files(
    command: str, inputs: list[Path | None], output: Path | None, plot: Path | None = None
) -> None:
    if output is not None and output.suffix.lower() in (*NOT_TEXT, ".json"):
        raise InputError(f"{command} cannot write {output}. Name a .csv or .tsv file.")
    Destinations("csv", output, None, None, plot, "ranks", None).check(inputs)


@with_flag_sets
def predict(
    *,
    saved: flags.Saved,
    file: flags.File,
    output: flags.Output = None,
    time: flags.Time = None,
    interval: flags.Interval = None,
    reading: Reading,
    pheno: flags.Pheno = None,
    covar: flags.Covar = None,
) -> None:
    """Predict the target for the rows of a file, as CSV, with a saved ranking's model."""
    _check_files("predict", [saved, *with_companions(file), pheno, covar], output)

    from bayesrank.cli import _predict

    contents, table = _predict.open_rows(saved, file, reading, pheno, covar)
    _predict.write_predictions(contents.model, table, time, interval, output)


@with_flag_sets
def explain(
    *,
    saved: flags.Saved,
    file: flags.File,
    output: flags.Output = None,
    row: flags.Row = None,
    plot: flags.Plot = None,
    top: flags.Top = None,
    reading: Reading,
    pheno: flags.Pheno = None,
    covar: flags.Covar = None,
) -> None:
    """Give each feature's part of each row's prediction, as CSV, and plot one row's."""
    _check_files("explain", [saved, *with_companions(file), pheno, covar], output, plot)

    from bayesrank.cli import _predict

    contents, table = _predict.open_rows(saved, file, reading, pheno, covar)
    _predict.write_explanations(contents.model, table, output, plot, row, top)


@with_flag_sets
def score(
    *,
    saved: flags.Saved,
    file: flags.File,
    target: flags.Scored = None,
    output: flags.Output = None,
    plot: flags.Plot = None,
    reading: Reading,
    pheno: flags.Pheno = None,
    covar: flags.Covar = None,
) -> None:
    """Score a saved ranking's model on rows that it has not seen, and plot its calibration."""
    _check_files("score", [saved, *with_companions(file), pheno, covar], output, plot)

    from bayesrank.cli import _predict

    contents, table = _predict.open_rows(saved, file, reading, pheno, covar, has_outcome=True)
    _predict.write_score(contents.model, table, target, output, plot)


@with_flag_sets
def row_effects(
    *,
    saved: flags.Saved,
    file: flags.File,
    output: flags.Output = None,
    reading: Reading,
    pheno: flags.Pheno = None,
    covar: flags.Covar = None,
) -> None:
    """Give each row's own effect of the column in --modifiers-of, as CSV."""
    _check_files("row-effects", [saved, *with_companions(file), pheno, covar], output)
    from bayesrank.cli import _predict

    contents, table = _predict.open_rows(saved, file, reading, pheno, covar)
    _predict.write_row_effects(contents, table, output)
