"""The saved format: a zip file of one JSON manifest and NumPy arrays. See docs/format.md."""

import json
import zipfile
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._errors import InputError
from bayesrank._files import StrPath, atomic_write
from bayesrank.features.dataset import Curves, Terms
from bayesrank.ranking.draws import Draws
from bayesrank.ranking.tail import Tail
from bayesrank.results.contents import Contents, Facts

FORMAT, VERSION = "bayesrank", 1
MANIFEST = "manifest.json"


def _arrays(contents: Contents) -> dict[str, Any]:
    arrays = {"order": contents.order}
    arrays |= {f"table/{name}": column.to_numpy() for name, column in contents.table.items()}
    draws = contents.draws
    parts = {"draws": draws, "tail": draws.tail, "terms": contents.terms, "curves": contents.curves}
    for folder, part in parts.items():
        for field in fields(part) if part is not None else ():
            if field.name not in ("names", "tail"):
                arrays[f"{folder}/{field.name}"] = getattr(part, field.name)
    return arrays


def write(contents: Contents, path: StrPath) -> None:
    manifest = {
        "format": FORMAT,
        "format_version": VERSION,
        "facts": asdict(contents.facts),
        "effect_unit": contents.effect_unit,
        "columns": list(contents.table.columns),
        "features": list(contents.table.index),
        "terms": list(contents.terms.names),
        "curves": list(contents.curves.names),
    }
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w", compresslevel=1) as archive:
        undated = zipfile.ZipInfo(MANIFEST)  # so that one ranking gives one file
        archive.writestr(undated, json.dumps(manifest, allow_nan=False), zipfile.ZIP_DEFLATED)
        for name, values in _arrays(contents).items():
            # Draws hardly compress, but counts do.
            archive.compression = zipfile.ZIP_DEFLATED if "tail/" in name else zipfile.ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, allow_pickle=False)


def _contents(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> Contents:
    def array(name: str) -> Any:
        with archive.open(f"{name}.npy") as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # reaching the end checks the checksum
        return values

    def part(kind: Any, folder: str, **given: Any) -> Any:
        stored = (field.name for field in fields(kind) if field.name not in given)
        return kind(**{name: array(f"{folder}/{name}") for name in stored}, **given)

    index = pd.Index(np.array(manifest["features"], object), name="feature")
    tail = part(Tail, "tail") if len(array("draws/tracked")) < len(index) else None
    return Contents(
        pd.DataFrame({name: array(f"table/{name}") for name in manifest["columns"]}, index),
        array("order"),
        part(Draws, "draws", tail=tail),
        manifest["effect_unit"],
        part(Terms, "terms", names=np.array(manifest["terms"], object)),
        part(Curves, "curves", names=np.array(manifest["curves"], object)),
        Facts(**manifest["facts"]),
    )


def read(path: StrPath) -> Contents:
    file = Path(path).expanduser()
    try:
        with file.open("rb") as stream:
            start = stream.read(64)
    except OSError as error:
        raise InputError(f"Cannot open {file}: {error.strerror}.") from error
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != FORMAT:
                raise InputError(f"{file} is not a saved ranking.")
            if manifest["format_version"] > VERSION:
                raise InputError(
                    f"{file} is in format {manifest['format_version']}, from a newer bayesrank. "
                    f"This one reads up to format {VERSION}: upgrade it."
                )
            return _contents(archive, manifest)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zipfile and NumPy raise almost anything on damaged bytes
        if MANIFEST.encode() in start or (b"PK\x03\x04".startswith(start[:4]) and len(start) < 64):
            raise InputError(
                f"{file} is truncated or damaged ({error}). Copy or save it again."
            ) from error
        raise InputError(
            f"{file} is not a saved ranking. Ranking.save and --save write those."
        ) from error
