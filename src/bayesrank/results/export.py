"""The whole table as CSV or JSON."""

import csv
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from bayesrank._text import spreadsheet_safe
from bayesrank.results.contents import Contents


def as_csv(contents: Contents, separator: str = ",") -> str:
    table = contents.table.rename(index=spreadsheet_safe)
    # Unquoted, these can start a new cell in a spreadsheet, and that cell could be a formula.
    is_splittable = any(mark in name for name in table.index for mark in "\r\t;")
    quoting: Any = csv.QUOTE_NONNUMERIC if is_splittable else csv.QUOTE_MINIMAL
    return table.to_csv(sep=separator, lineterminator="\n", quoting=quoting)


def as_json(contents: Contents) -> str:
    table = contents.table.reset_index().replace([np.inf, -np.inf], np.nan)
    features = table.astype(object).where(table.notna(), None).to_dict("records")
    page = asdict(contents.facts) | {"draws": contents.draws.count, "features": features}
    return json.dumps(page, indent=2, allow_nan=False) + "\n"
