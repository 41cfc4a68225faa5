"""Run the authors' experiments and write their results."""

import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from bayesrank._support.errors import ConvergenceWarning, InputError, check_count, counted
from bayesrank._support.files import StrPath, atomic_write, check_writable
from bayesrank.experiments._designs import FUNCTIONS
from bayesrank.experiments._methods import chosen_methods
from bayesrank.experiments._plots import box_plots, rank_comparison
from bayesrank.experiments._real_data import compare_ranks, read_crime, read_diabetes
from bayesrank.experiments._simulation import SNRS, score_replicate, summarise

_TITLES = {"diabetes": "Diabetes", "crime": "Communities and Crime"}


def run_experiments(
    out: StrPath,
    *,
    replicates: int = 100,
    methods: Iterable[str] | None = None,
    diabetes: bool = True,
    crime: StrPath | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: Callable[[int, int], object] | None = None,
) -> pd.DataFrame:
    """Rerun Makalic and Schmidt's experiments, write them to the folder `out`, return the summary.

    Each of `methods` (by default all of `METHODS`) ranks the same `replicates` data sets from each
    of three functions at two SNRs. That gives scores.csv, summary.csv and top_x.png. The diabetes
    study, and the crime study if `crime` names its file, compare a fixed set of methods, and each
    adds a .csv and a .png of its name.

    `n_jobs` is joblib's, and `joblib.parallel_config` chooses the backend. Neither changes a
    result. `progress(done, total)` is called at the start and after each data set.
    """
    check_count("replicates", replicates, 1)
    check_count("seed", seed, 0)
    if n_jobs == 0:
        raise InputError("n_jobs cannot be 0. Give a number of workers, or -1 for every core.")
    names = chosen_methods(methods)
    studies = {"diabetes": read_diabetes()} if diabetes else {}
    if crime is not None:
        studies["crime"] = read_crime(crime)
    study_files = [f"{study}.{kind}" for study in studies for kind in ("csv", "png")]
    folder = _prepare_folder(out, ["scores.csv", "summary.csv", "top_x.png", *study_files])

    tasks = [delayed(compare_ranks)(data, seed) for data in studies.values()]
    tasks += [
        delayed(score_replicate)(function, snr, replicate, names, seed)
        for function in FUNCTIONS
        for snr in SNRS
        for replicate in range(1, replicates + 1)
    ]
    report = progress or (lambda done, total: None)
    report(0, len(tasks))
    tables = []
    for table in Parallel(n_jobs=n_jobs, return_as="generator")(tasks):
        tables.append(table)
        report(len(tables), len(tasks))

    scores = pd.concat(tables[len(studies) :], ignore_index=True)
    summary = summarise(scores)
    _write_table(scores, folder / "scores.csv")
    _write_table(summary, folder / "summary.csv")
    _write_figure(box_plots(scores), folder / "top_x.png")
    for study, ranks in zip(studies, tables, strict=False):
        _write_table(ranks, folder / f"{study}.csv")
        _write_figure(rank_comparison(ranks, _TITLES[study]), folder / f"{study}.png")

    if stuck := sum(table.loc[~table["converged"], "method"].nunique() for table in tables):
        warnings.warn(
            f"{counted(stuck, 'fit')} did not converge. The results include them: see the column "
            f"'converged' in the CSV files in {folder}.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return summary


def _prepare_folder(out: StrPath, files: list[str]) -> Path:
    """Find out now, not after the long run, that a file cannot be written."""
    folder = Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror or error}. Name another."
        ) from error
    for file in files:
        check_writable(folder / file)
    return folder


def _write_table(table: pd.DataFrame, path: Path) -> None:
    with atomic_write(path) as stream:
        table.to_csv(stream, index=False, float_format="%.6g", lineterminator="\n")


def _write_figure(figure: Figure, path: Path) -> None:
    with atomic_write(path) as stream:
        figure.savefig(stream, format="png", dpi=150)
