"""The whole table as CSV or JSON."""

import json
from dataclasses import asdict

import numpy as np

from bayesrank._text import spreadsheet_safe
from bayesrank.results.contents import Contents


def as_csv(contents: Contents, separator: str = ",") -> str:
    table = contents.table.rename(index=spreadsheet_safe)
    return table.to_csv(sep=separator, lineterminator="\n")


def as_json(contents: Contents) -> str:
    table = contents.table.reset_index().replace([np.inf, -np.inf], np.nan)
    features = table.astype(object).where(table.notna(), None).to_dict("records")
    page = asdict(contents.facts) | {"draws": contents.draws.count, "features": features}
    return json.dumps(page, indent=2, allow_nan=False) + "\n"
