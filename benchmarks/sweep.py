"""Default runs on a thousand public tables, each with a random column as its target.

Any exception but InputError is a crash, and so is an opening that disagrees with its table. Every
eighth table goes on to printing, `predict`, the report, saving and `rank_model`. Each run has one
core, and its time is that core's.

The records are kept in build/sweep, a line of JSON for each table. Those of a git revision are
used again, so an interrupted sweep goes on where it stopped. --beside compares two revisions.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from revisions import PROJECT, THIS_TREE, print_header, print_row, unpacked
from sweep_tables import chosen_tables, run_table

GOES_ON = 8
ERRORS_APART = 4  # Monte Carlo errors, beyond which two importances differ


def serve():
    """A worker: a table's name comes in on each line, and its record goes out."""
    records, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        *task, most_seconds = json.loads(line)
        signal.alarm(most_seconds)
        record = run_table(*task)
        signal.alarm(0)
        print(json.dumps(record), file=records, flush=True)


class Worker(threading.local):
    """A process for each thread, which is replaced if it dies."""

    def __init__(self, source):
        self.environment = os.environ | {"PYTHONPATH": str(source)}
        self.process = None

    def run(self, task):
        if self.process is None:
            self.process = subprocess.Popen(
                [sys.executable, __file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self.environment,
                text=True,
            )
        print(json.dumps(task), file=self.process.stdin, flush=True)
        if line := self.process.stdout.readline():
            return json.loads(line)
        status, self.process = self.process.wait(), None
        outcome = "timed out" if status == -signal.SIGALRM else "crashed"
        return {"outcome": outcome, "message": f"The process ended with the status {status}."}


def swept(revision, names, arguments):
    """Each table's record, by its name."""
    source = unpacked(revision) if revision else THIS_TREE
    label = source.parent.name[:7] if revision else "tree"
    path = PROJECT / "build" / "sweep" / f"{label}-{arguments.seed}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    kept = path.read_text().splitlines() if revision and path.exists() else []
    records = {record["table"]: record for record in map(json.loads, kept)}
    tasks = [
        [name, arguments.seed, number % GOES_ON == 0, arguments.most_seconds]
        for number, name in enumerate(names)
        if name not in records
    ]
    with path.open("a" if revision else "w") as file, ThreadPoolExecutor(arguments.jobs) as pool:
        for (name, *_), record in zip(tasks, pool.map(Worker(source).run, tasks), strict=True):
            records[name] = {"table": name} | record
            print(json.dumps(records[name]), file=file, flush=True)
    return {name: records[name] for name in names}


def outcome_of(record):
    return "not converged" if record.get("converged") is False else record["outcome"]


def faults_of(record):
    for step, each in {"rank": record, **record.get("later", {})}.items():
        if outcome_of(each) not in ("done", "refused"):
            last_line = each.get("message", "").strip().rpartition("\n")[2]
            yield f"{step}: {outcome_of(each)}. {last_line}"
    yield from record.get("stray_warnings", ())


def print_outcomes(records):
    print_header(f"Of {len(records):,} tables", "Count")
    for outcome, count in Counter(map(outcome_of, records.values())).most_common():
        print_row(outcome, count)
    seconds = [each["seconds"] for each in records.values() if each["outcome"] == "done"]
    median, slow = np.quantile(seconds, [0.5, 0.99])
    print(f"\nSeconds: {sum(seconds):,.0f} in all, median {median:.2f}, 99% under {slow:.1f}.")
    print_header("Table", "Target", "Fault")
    for name, record in records.items():
        for fault in faults_of(record):
            print_row(name, record.get("target", ""), fault)


def errors_apart(ours, theirs):
    """The largest difference in the importance of a leader of both, in Monte Carlo errors."""
    first, second = (
        {
            name: figures
            for name, *figures in zip(r["order"], r["importance"], r["mcse"], strict=False)
        }
        for r in (ours, theirs)
    )
    return max(
        (
            abs(first[name][0] - second[name][0])
            / (np.hypot(first[name][1], second[name][1]) + 1e-6 * first[name][0] + 1e-300)
            for name in first.keys() & second.keys()
        ),
        default=0,
    )


def changes_of(ours, theirs):
    if outcome_of(ours) != outcome_of(theirs):
        yield f"{outcome_of(theirs)} → {outcome_of(ours)}"
    if ours["outcome"] != "done" or theirs["outcome"] != "done":
        return
    for key in ("family", "rows"):
        if ours[key] != theirs[key]:
            yield f"{key} {theirs[key]} → {ours[key]}"
    if features := set(ours["order"]) ^ set(theirs["order"]):
        yield f"ranked by only one: {', '.join(sorted(features)[:5])}"
    if (apart := errors_apart(ours, theirs)) > ERRORS_APART:
        yield f"importances {apart:.0f} errors apart"
        if ours["order"][0] != theirs["order"][0]:
            yield f"leader {theirs['order'][0]} → {ours['order'][0]}"
    new, old = ({kind for kind, *_ in record["notes"]} for record in (ours, theirs))
    yield from (f"+{kind}" for kind in sorted(new - old))
    yield from (f"−{kind}" for kind in sorted(old - new))


def print_comparison(records, others, revision):
    print_header("Table", "Target", f"Change from {revision}")
    for name, record in records.items():
        if changes := list(changes_of(record, others[name])):
            print_row(name, record.get("target", ""), "; ".join(changes))
    pairs = [
        (record, others[name])
        for name, record in records.items()
        if record["outcome"] == others[name]["outcome"] == "done"
    ]
    same = sum(ours["order"] == theirs["order"] for ours, theirs in pairs)
    close = sum(errors_apart(*pair) <= ERRORS_APART for pair in pairs)
    ours, theirs = np.array([[each["seconds"] for each in pair] for pair in pairs]).T
    print(
        f"\nOf {len(pairs):,} tables that both ranked, {same:,} have the same order, and {close:,} "
        f"have importances within {ERRORS_APART} Monte Carlo errors. They take "
        f"{ours.sum() / theirs.sum():.3f} times as long in all, and the median table "
        f"{np.median(ours / theirs):.3f} times."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=1000, help="how many")
    parser.add_argument("--seed", type=int, default=0, help="of the tables, targets and chains")
    parser.add_argument("--revision", help="to sweep in place of this tree")
    parser.add_argument("--beside", metavar="REVISION")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--most-seconds", type=int, default=300, help="for one table")
    arguments = parser.parse_args()
    names = chosen_tables(arguments.tables, arguments.seed)
    records = swept(arguments.revision, names, arguments)
    print_outcomes(records)
    if arguments.beside:
        print_comparison(records, swept(arguments.beside, names, arguments), arguments.beside)


if __name__ == "__main__":
    serve()
