"""The saved format: a zip file of a JSON manifest and arrays. See docs/contributing/format.md."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from bayesrank._support.errors import InputError
from bayesrank._support.files import StrPath, atomic_write
from bayesrank._support.memory import require_memory, size_in_words
from bayesrank.results import schema
from bayesrank.results.contents import Contents
from bayesrank.results.migration import migrate

FORMAT, VERSION = "bayesrank", 4
MANIFEST = "manifest.json"
MOST_BYTES, MOST_MANIFEST_BYTES = 16 * 10**9, 500 * 10**6  # expanded


def write(contents: Contents, path: StrPath) -> None:
    manifest = {"format": FORMAT, "format_version": VERSION, **schema.manifest_of(contents)}
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w", compresslevel=1) as archive:
        undated = zipfile.ZipInfo(MANIFEST)  # so that one ranking gives one file
        archive.writestr(undated, json.dumps(manifest, allow_nan=False), zipfile.ZIP_DEFLATED)
        for name, values in schema.arrays_of(contents).items():
            # Draws hardly compress, but counts do.
            archive.compression = zipfile.ZIP_DEFLATED if "tail/" in name else zipfile.ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, allow_pickle=False)


class _Arrays(dict[str, Any]):
    """Each is read when it is first wanted, so a member that is not known is never parsed."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._members = archive, set(archive.namelist())

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or f"{name}.npy" in self._members

    def __missing__(self, name: str) -> Any:
        with self._archive.open(f"{name}.npy") as member:
            self[name] = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # reaching the end checks the checksum
        return self[name]


def _check_size(archive: zipfile.ZipFile, file: Path) -> None:
    """zipfile gives no more of a member than the size that it states."""
    total, manifest = sum(m.file_size for m in archive.infolist()), archive.getinfo(MANIFEST)
    for size, most in ((total, MOST_BYTES), (manifest.file_size, MOST_MANIFEST_BYTES)):
        if size > most:
            raise InputError(
                f"{file} expands to {size_in_words(size)}, past the limit of "
                f"{size_in_words(most)}. Rank again with fewer draws."
            )
    require_memory(total, f"Opening {file}", "Open it on a larger machine.")


def read(path: StrPath) -> Contents:
    file = Path(path).expanduser()
    try:
        with file.open("rb") as stream:
            start = stream.read(64)
    except OSError as error:
        raise InputError(f"Cannot open {file}: {error.strerror}.") from error
    try:
        with zipfile.ZipFile(file) as archive:
            _check_size(archive, file)
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != FORMAT:
                raise InputError(f"{file} is not a saved ranking.")
            if manifest["format_version"] > VERSION:
                raise InputError(
                    f"{file} is in format {manifest['format_version']}, from a newer bayesrank. "
                    f"This one reads up to format {VERSION}: upgrade it."
                )
            migrate(manifest, arrays := _Arrays(archive))
            return schema.contents_from(manifest, arrays)
    except InputError:
        raise
    except Exception as error:  # zipfile and NumPy raise almost anything on damaged bytes
        if MANIFEST.encode() in start or (b"PK\x03\x04".startswith(start[:4]) and len(start) < 64):
            raise InputError(
                f"{file} is truncated or damaged ({error}). Copy or save it again."
            ) from error
        raise InputError(
            f"{file} is not a saved ranking. Ranking.save and --save write those."
        ) from error
