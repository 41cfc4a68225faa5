"""Read the files that the command was given."""

import csv
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Log
from bayesrank.read.files import ReadOptions
from bayesrank.read.files.annotated import read_h5ad, read_with_phenotypes
from bayesrank.read.files.encoding import normalised
from bayesrank.read.files.options import folded
from bayesrank.read.files.partitioned import read_folder
from bayesrank.read.files.source import load

# Any other family wants numbers or an order, so a labelled target gives it its codes.
FAMILIES_OF_LABELS = ("auto", "logistic", "multinomial")


def _split(given: str) -> list[str]:
    return [name.strip() for name in given.split(",") if name.strip()]


def every_reading(*flags: list[str] | None) -> tuple[str, ...]:
    """Names as typed and split at commas, for use before the file's own names are known."""
    return tuple(name for flag in flags for given in flag or () for name in (given, *_split(given)))


@dataclass
class Input:
    table: Any
    names: list[str]
    notes: list[str]

    def __post_init__(self) -> None:
        self._known = set(map(folded, self.names))

    def column(self, given: str) -> str:
        is_last = folded(given) in ("last", "-1") and folded(given) not in self._known
        return self.names[-1] if is_last else given

    def columns(self, flag: list[str] | None) -> list[str]:
        """Commas separate names, unless they are part of one."""
        parts = ([given] if folded(given) in self._known else _split(given) for given in flag or ())
        return [name for part in parts for name in part]

    def pair(self, given: str) -> tuple[str, str]:
        """Split at the comma that leaves two names, should a name have commas too."""
        cuts = [
            (given[:k].strip(), given[k + 1 :].strip()) for k, c in enumerate(given) if c == ","
        ]
        if not cuts:
            raise InputError(f"--pair needs two columns, such as age,dose, not {given!r}.")
        return max(cuts, key=lambda cut: sum(folded(name) in self._known for name in cut))

    def groups(self, path: Path) -> dict[str, Any]:
        try:
            text = normalised(load(str(path)), None, Log()).decode()
            if text.lstrip().startswith("{"):
                return dict(json.loads(text))
        except ValueError as error:
            raise InputError(f"Cannot read the groups in {path}: {error}") from error
        lines = [line for line in text.splitlines() if line.strip()]
        if ".gmt" in path.suffixes:
            return self._gene_sets([line.split("\t") for line in lines])
        separator = next((mark for mark in "\t;," if mark in "".join(lines[:1])), " ")
        rows = [
            [cell.strip() for cell in row if cell.strip()]
            for row in csv.reader(lines, delimiter=separator)
        ]
        return self._pairs([row for row in rows if row], path)

    def _gene_sets(self, rows: list[list[str]]) -> dict[str, list[str]]:
        """GMT files are made for no data set in particular, so they name genes that it lacks."""
        absent = sorted({g for row in rows for g in row[2:] if g and folded(g) not in self._known})
        if absent:
            self.notes.append(
                f"Ignored {counted(len(absent), 'name')} in the groups that the data lack: "
                f"{listing(absent, 4)}."
            )
        sets = {row[0]: [g for g in row[2:] if folded(g) in self._known] for row in rows}
        return {name: members for name, members in sets.items() if members}

    def _pairs(self, rows: list[list[str]], path: Path) -> dict[str, list[str]]:
        if not rows or any(len(row) < 2 for row in rows):
            raise InputError(f"Each line of {path} must have a group's name, then its columns.")
        if len(rows) > 1 and not self._known.intersection(map(folded, rows[0])):
            self.notes.append(f"Took the first line of {path.name} as a header.")
            rows = rows[1:]
        first, second = (sum(folded(row[side]) in self._known for row in rows) for side in (0, 1))
        if first > second and all(len(row) == 2 for row in rows):
            rows = [row[::-1] for row in rows]
        groups: dict[str, list[str]] = {}
        for name, *members in rows:
            groups.setdefault(name, []).extend(members)
        return groups


def read(file: str, options: ReadOptions, pheno: Path | None, covar: Path | None) -> Input:
    if Path(file).is_dir():
        if pheno or covar or options.transpose or options.na:
            raise InputError("--pheno, --covar, --transpose and --na need a file, not a folder.")
        data = read_folder(Path(file))
    elif not file.endswith((".bed", ".h5ad")):
        data = read_with_phenotypes(file, pheno, covar, options)
    else:
        from bayesrank.read.files.plink import read_genotypes  # which loads the compiler

        reader = read_genotypes if file.endswith(".bed") else read_h5ad
        data = reader(file, pheno, covar, replace(options, transpose=False))
        if options.transpose:
            data.notes.append(f"Ignored --transpose, which does not apply to {Path(file).suffix}.")
        if options.na and not (pheno or covar):
            data.notes.append(f"Ignored --na, which does not apply to {Path(file).suffix}.")
    # "last" is the last phenotype, however many covariates there are.
    names = [*data.names, *data.covariates, *data.samples.columns.drop(data.covariates)]
    return Input(replace(data, notes=[]), names, data.notes)
