"""What the reader of each format hands on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrank._support.errors import InputError


@dataclass
class RawTable:
    """Named columns whose text has not been interpreted yet."""

    names: list[str]  # unique
    columns: list[Any]  # object arrays of str (in a sheet, also of numbers), or finished arrays
    places: np.ndarray  # where the user finds each row, counted from 1
    unit: str  # what `places` counts: "line", "row" or "column"
    unnamed: frozenset[str] = frozenset()  # names that the header left blank
    made_up_names: bool = False  # the file has no header
    has_points: bool = False  # columns that are already numbers showed a decimal point
    favours_points: bool = False  # the format makes decimal commas unlikely
    stores_types: bool = False  # the format tells text from numbers
    n_annotations: int = 0  # first columns that describe the samples, and are not features

    def place(self, row: int) -> str:
        return f"{self.unit} {self.places[row]}"


def is_text(column: Any) -> bool:
    """Whether a column's cells still need interpreting."""
    return isinstance(column, np.ndarray) and column.dtype == object


@contextmanager
def refusing_damage(description: str) -> Iterator[None]:
    """Explain a library's failure. On a damaged file these raise almost any exception."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"Cannot read the file as {description} ({type(error).__name__}: {error}). It may be "
            "damaged, encrypted or of another format. Save the table again, or as CSV."
        ) from error
