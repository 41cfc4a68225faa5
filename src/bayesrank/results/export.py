"""Tables as CSV or JSON."""

import csv
import json
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.text import spreadsheet_safe
from bayesrank.results.classes import long_by_class
from bayesrank.results.contents import Contents
from bayesrank.results.effects import effects, steps_of
from bayesrank.results.schema import facts_as_json, fit_as_json
from bayesrank.results.signals import signals


def frame_as_csv(table: pd.DataFrame, separator: str = ",") -> str:
    """With its index. No text in it can run in a spreadsheet."""
    table = table.reset_index(allow_duplicates=True)
    texts = list(table.columns)
    for at in [at for at, dtype in enumerate(table.dtypes) if dtype.kind not in "biuf"]:
        cells = table.iloc[:, at].map(spreadsheet_safe, na_action="ignore")
        table.isetitem(at, cells.to_numpy(object))
        texts += list(cells.dropna())
    # Unquoted, these can start a new cell in a spreadsheet, and that cell could be a formula.
    is_splittable = any(mark in text for text in texts for mark in "\r\t;")
    quoting: Any = csv.QUOTE_NONNUMERIC if is_splittable else csv.QUOTE_MINIMAL
    table = table.rename(columns=spreadsheet_safe)
    return table.to_csv(sep=separator, index=False, lineterminator="\n", quoting=quoting)


def as_csv(contents: Contents, separator: str = ",") -> str:
    return frame_as_csv(contents.table, separator)


def effects_as_csv(contents: Contents, per: dict[str, float], separator: str = ",") -> str:
    """A file travels without its command, so it states any steps. It has the model's terms only."""
    table, is_shown = effects(contents, per), ~contents.is_doubtful
    if per:
        steps = steps_of(contents, per)[is_shown]
        table["per"] = np.where(table["reference"].isna(), steps, np.nan)
    return frame_as_csv(table[contents.terms.source[is_shown] >= 0], separator)


def as_json(contents: Contents) -> str:
    facts, table = contents.facts, contents.table.reset_index().replace([np.inf, -np.inf], np.nan)
    page = facts_as_json(facts) | {
        "draws": contents.draws.count,
        "features": table.astype(object).where(table.notna(), None).to_dict("records"),
        "warnings": [note.text for note in facts.warnings],
        "fit": {"rows": facts.n_rows, **fit_as_json(facts.fit)},
        "signals": contents.marks and signals(contents, facts.level).to_dict("records"),
        "measure": facts.measure,
    }
    if contents.class_ranks is not None:
        page["by_class"] = long_by_class(contents).reset_index().to_dict("records")
    return json.dumps(page, indent=2, allow_nan=False) + "\n"
