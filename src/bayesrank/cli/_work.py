"""Call the library on behalf of the commands."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import fields, replace
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from bayesrank._support.errors import ConvergenceWarning, InputError, check_choice, import_extra
from bayesrank._support.notes import from_reader
from bayesrank._support.progress import progress_display
from bayesrank._support.workers import wait_for_cluster
from bayesrank.api._rank import rank
from bayesrank.cli._streams import print_notes
from bayesrank.priors import _REGISTRY, Prior
from bayesrank.results.contents import Contents
from bayesrank.results.ranking import Ranking, contents_of

CONNECT_SECONDS = 10


def prior_from_flags(name: str, expected: float | None, slab: float | None) -> Prior | str:
    check_choice("--prior", name, ["auto", *_REGISTRY])
    if name == "auto" and expected is None and slab is None:
        return name
    if name == "auto":
        name = "horseshoe"
    settings: dict[str, Any] = {} if expected is None else {"expected": expected}
    if settings and "expected" not in {field.name for field in fields(_REGISTRY[name])}:
        raise InputError(f"--expected does not apply to the {name} prior. Use --prior horseshoe.")
    return _REGISTRY[name](slab=slab, **settings)


def diabetes() -> pd.DataFrame:
    """scikit-learn's copy, read as files, since importing it would take longer than the run."""
    folder = Path(str(distribution("scikit-learn").locate_file("sklearn/datasets/data")))
    names = ["age", "sex", "bmi", "bp", "s1", "s2", "s3", "s4", "s5", "s6"]
    frame = pd.DataFrame(np.loadtxt(folder / "diabetes_data_raw.csv.gz"), columns=names)
    return frame.assign(progression=np.loadtxt(folder / "diabetes_target.csv.gz"))


def quietly() -> AbstractContextManager[None]:
    """The notes are printed, and they hold the warning too."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


def rank_quietly(*arguments: Any, **options: Any) -> Ranking:
    with quietly():
        return rank(*arguments, **options)


def contents_with_notes(ranking: Ranking, sentences: list[str]) -> Contents:
    """What was guessed while reading the file comes first."""
    contents = contents_of(ranking)
    said = set(ranking.notes)
    first = from_reader(text for text in dict.fromkeys(sentences) if text not in said)
    facts = replace(contents.facts, notes=first + contents.facts.notes)
    return replace(contents, facts=facts)


@contextmanager
def notes_before_errors(notes: list[str]) -> Iterator[None]:
    """How a file was read often explains an error, such as a name that is not there."""
    try:
        yield
    except InputError:
        print_notes(notes)
        raise


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        wait_for_cluster(lambda message: print_notes([message]))
        with joblib.parallel_config(backend="dask"):
            yield


def experiments(
    out: Path,
    replicates: int,
    methods: list[str] | None,
    crime: Path | None,
    seed: int,
    n_jobs: int | None,
    progress: bool,
) -> None:
    from bayesrank.experiments import run_experiments

    with progress_display(progress) as display, warnings.catch_warnings(record=True) as caught:

        def report(done: int, total: int) -> None:
            if done:
                display.advance(1)
            else:
                display.begin("Ranking data sets", total, seconds=total)

        summary = run_experiments(
            out,
            replicates=replicates,
            methods=methods,
            crime=crime,
            seed=seed,
            n_jobs=-1 if n_jobs is None else n_jobs,
            progress=report,
        )
    summary["setting"] = summary["function"] + ", SNR " + summary["snr"].map("{:g}".format)
    print(f"TopX, the worst rank of any true feature, over {replicates:,} data sets a setting")
    for figure in ("median", "mean"):
        table = summary.pivot_table(figure, "method", "setting", sort=False)
        print(f"\n{table.rename_axis(index=None, columns=figure).round(1).to_string()}")
    print_notes([*(str(warning.message) for warning in caught), f"Wrote the results to {out}."])
