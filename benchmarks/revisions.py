"""Run a benchmark's function in a fresh process, on this tree or on a git revision."""

import importlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
THIS_TREE = PROJECT / "src"


def unpacked(revision):
    """The revision's source, in a folder that is kept so that its kernels compile once."""

    def git(*arguments):
        return subprocess.check_output(["git", "-C", PROJECT, *arguments])

    commit = git("rev-parse", "--verify", f"{revision}^{{commit}}").decode().strip()
    folder = PROJECT / "build" / "revisions" / commit
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=folder.parent))
        with tarfile.open(fileobj=io.BytesIO(git("archive", commit, "src"))) as archive:
            archive.extractall(partial, filter="data")
        partial.rename(folder)
    return folder / "src"


def run_python(source, arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(source)} | variables
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done


def call(source, function, *arguments):
    """Arguments and the result are JSON. `source` decides which bayesrank the process imports."""
    module = Path(function.__code__.co_filename).stem
    return json.loads(
        run_python(source, [__file__, module, function.__name__, json.dumps(arguments)]).stdout
    )


def in_parallel(function, calls):
    """For figures that are not times."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(pool.map(function, *zip(*calls, strict=True)))


def print_header(*titles):
    print(f"\n| {' | '.join(titles)} |\n|---|{'---:|' * (len(titles) - 1)}")


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    function = getattr(importlib.import_module(sys.argv[1]), sys.argv[2])
    print(json.dumps(function(*json.loads(sys.argv[3]))))
