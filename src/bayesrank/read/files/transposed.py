"""Tables with a feature in each row, GEO's series matrices among them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Log
from bayesrank.read.files import records
from bayesrank.read.files.missing import is_missing_number
from bayesrank.read.files.names import ROW_NAME, column_names
from bayesrank.read.files.numbers import is_number
from bayesrank.read.files.options import ReadOptions, folded
from bayesrank.read.files.raw import RawTable, is_text

GEO_START, GEO_END = b"!series_matrix_table_begin", b"!series_matrix_table_end"
# What featureCounts, GCT files and DESeq2's users put between a gene's name and its samples.
ABOUT_FEATURES = re.compile(
    r"chr|chrom(osome)?|start|end|strand|length|description|(gene|entrez)\W?_?(id|name|symbol)?",
    re.IGNORECASE,
)
FEWEST_NAMES = 10


def split_series_matrix(text: bytes, options: ReadOptions) -> tuple[bytes, dict[str, list[str]]]:
    """The table, on its own lines of the file, and any characteristics that GEO lists above it."""
    if not (text.startswith((b"!S", b'"!S')) and GEO_START in text):
        return text, {}
    above, _, table = text.partition(GEO_START)
    traits: dict[str, list[str]] = {}
    lines = (line for line in above.split(b"\n") if b"!Sample_" in line[:9])
    with records.unlimited_fields():
        for label, *cells in records.split(lines, "\t"):
            for sample, cell in enumerate(cells):
                # Samples that lack a characteristic have the later ones moved up a line.
                name, colon, value = cell.partition(":")
                if label.startswith(("!Sample_title", "!Sample_source_name")):
                    name, value = label.removeprefix("!Sample_"), cell
                elif not (label.startswith("!Sample_characteristics") and cell):
                    continue
                elif not colon:
                    name, value = "characteristics", cell
                traits.setdefault(name.strip(), [""] * len(cells))[sample] = value.strip()
    if not options.transpose:
        raise InputError(
            "The file is a GEO series matrix, whose features are in rows. Give --transpose. The "
            f"target can be one of {listing(list(traits), 12)}, or come from --pheno."
        )
    return b"\n" * above.count(b"\n") + table.partition(GEO_END)[0], traits


def refuse_features_in_rows(table: RawTable, target: str | None) -> None:
    """A target that labels a row, and no column of data, shows that the table is on its side."""
    if not target or not table.columns or not is_text(table.columns[0]):
        return
    if table.names[0] == "Protein IDs" and folded(target) not in map(folded, table.names):
        raise InputError(
            "MaxQuant's proteins are in rows. Give --transpose, and the target in --pheno."
        )
    wanted = folded(target)
    labels = table.columns[0]
    if wanted == folded(table.names[0]):  # its row was taken for the header
        is_sideways = len(set(labels)) == len(labels) >= FEWEST_NAMES
        is_sideways = is_sideways and not any(map(is_number, labels))
    else:
        is_sideways = wanted not in map(folded, table.names) and wanted in map(folded, labels)
    if is_sideways:
        raise InputError(
            f"{target!r} is in a first column of names, so the features seem to be in rows. Give "
            "--transpose to read them, or choose another target."
        )


def _describes_features(name: str, cells: np.ndarray, is_among_numbers: bool) -> bool:
    is_words = is_among_numbers and is_text(cells) and not any(map(is_number, cells))
    return is_words or bool(ABOUT_FEATURES.fullmatch(name))


def _protein_intensities(table: RawTable, notes: Log) -> RawTable:
    """MaxQuant writes many figures for each sample, and rows for decoys and contaminants."""
    columns = dict(zip(table.names, map(np.asarray, table.columns), strict=True))
    for start in ("LFQ intensity ", "Reporter intensity corrected ", "Intensity "):
        if samples := {n.removeprefix(start): c for n, c in columns.items() if n.startswith(start)}:
            break
    else:
        return table
    flags = ("Reverse", "Potential contaminant", "Contaminant", "Only identified by site")
    is_real = np.all([columns[n] != "+" for n in (*flags, "Protein IDs") if n in columns], axis=0)
    notes.add(
        f"Read MaxQuant's columns of {start.strip()!r}, with 0 for a protein that was not seen. "
        f"Left out {counted(int((~is_real).sum()), 'row')} of decoys, contaminants and site-only "
        "matches."
    )
    kept = [column[is_real] for column in (columns["Protein IDs"], *samples.values())]
    return replace(table, names=["Protein IDs", *samples], columns=kept)


def transposed(
    table: RawTable, traits: dict[str, list[str]], options: ReadOptions, notes: Log
) -> RawTable:
    """The first column's cells become the names, and the other columns' names the sample IDs."""
    if table.made_up_names and options.header is None:
        raise InputError(
            f"Cannot tell whether {table.place(0)} holds the samples' names or a feature. Give "
            f"--header {table.places[0]} for names, or --header none."
        )
    if len(table.columns) < 2:
        raise InputError("--transpose needs rows with a name and then values. Check the file.")
    if "Protein IDs" in table.names:
        table = _protein_intensities(table, notes)
    labels, *columns = (np.asarray(column) for column in table.columns)
    samples = dict(zip(table.names[1:], columns, strict=True))
    has_numbers = any(map(is_number, columns[-1])) or any(map(is_number, columns[0]))
    for name, cells in list(samples.items()):
        is_blank = name in table.unnamed and all(is_missing_number(str(c)) for c in cells)
        if is_blank or _describes_features(name, cells, has_numbers):
            notes.about(name, "Did not take for a sample the")
            del samples[name]
    if not samples or any(len(values) != len(samples) for values in traits.values()):
        raise InputError("The file's columns do not match its samples. Check it, and --transpose.")
    has_text = any(map(is_text, samples.values()))
    cells = np.empty((len(labels), len(samples)), object if has_text else float)
    for position, column in enumerate(samples.values()):
        cells[:, position] = column
    if has_text:
        cells[pd.isna(cells)] = ""
    given = ["" if pd.isna(label) else str(label).removesuffix(".0") for label in labels]
    header = [ROW_NAME, *traits, *given]
    names, unnamed = column_names(header, len(header), notes)
    about_samples = [np.array(values, object) for values in (list(samples), *traits.values())]
    notes.add(f"Read {counted(len(given), 'row')} as features of {len(samples):,} samples.")
    places = np.flatnonzero(np.isin(table.names, list(samples))) + 1
    return replace(
        table,
        names=names,
        columns=[*about_samples, *cells],
        places=places,
        unit="column",
        unnamed=unnamed,
        n_annotations=len(about_samples),
    )
