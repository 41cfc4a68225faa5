"""Stata's and SPSS's labelled codes become categories."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Log
from bayesrank.read.files.missing import MissingCodes
from bayesrank.read.files.text_column import label_flags

# A scale from 0 to 10 with labelled ends has nine unlabelled codes.
MOST_UNLABELLED_CODES = 10
NON_ANSWER = re.compile(
    r"(?i)do(n.?t| not) know|refus|no (answer|response)|not (applicable|asked|answered|stated)"
    r"|prefer not|can.?t (say|choose)|inapplicable|^(dk|n/?a|missing|unknown)\b"
)
OFF_THE_SCALE = re.compile(r"-\d+|9*[789]|7+|8+")


def _only_answers(name: str, column: pd.Series, labels: Mapping[Any, str], notes: Log) -> pd.Series:
    """On a scale, "Don't know" is no level. Its words give it away, or its code's place."""
    used = np.union1d(column.dropna(), [code for code in labels if not isinstance(code, str)])
    scale = max(np.split(used, np.flatnonzero(np.diff(used) > 1) + 1), key=len)
    codes = [
        code
        for code in np.intersect1d(list(labels), column).tolist()
        if NON_ANSWER.search(labels[code])
        or (len(scale) > 2 and code not in scale and OFF_THE_SCALE.fullmatch(_spelled(code)))
    ]
    if key := listing([f"{_spelled(code)} = {labels[code]}" for code in codes]):
        notes.add(f"Took {key} to mean that {name!r} is missing, as it has no place on a scale.")
    return column.mask(column.isin(codes))


def labelled_column(
    name: str,
    column: pd.Series,
    labels: Mapping[Any, str],
    is_declared: bool,
    as_codes: bool,
    codes: MissingCodes,
    notes: Log,
) -> pd.Series:
    """Categories in the order of their codes, or the codes if `as_codes` or none is labelled."""
    as_codes = as_codes and column.dtype.kind in "iuf"
    if as_codes:
        column = _only_answers(name, column, labels, notes)
    counts = column[column != ""].value_counts().sort_index()
    values = [
        value
        for value, count in zip(counts.index.to_numpy(), counts.tolist(), strict=True)
        if not codes.claims(value, count)
        and not (value in labels and codes.claims(labels[value].strip(), count))
    ]
    column = column.where(column.isin(values))
    labelled = [value for value in values if labels.get(value, "").strip()]
    if not labelled:
        return column
    unlabelled = len(values) - len(labelled)
    if unlabelled > MOST_UNLABELLED_CODES and column.dtype.kind in "iuf" and not is_declared:
        code = _spelled(labelled[0])
        row = int(np.argmax(column == labelled[0])) + 1
        raise InputError(
            f"Column {name!r} holds numbers, but row {row} has {code}, which is labelled "
            f"{labels[labelled[0]]!r}. If it means missing, give --na {code}. Otherwise remove "
            f"the label, or {label_flags(name)}."
        )
    if as_codes:
        key = listing([f"{_spelled(value)} = {labels[value]}" for value in labelled], 12)
        notes.about(name, "Used the codes of", f": {key}. If one means missing, give it to --na.")
        return column
    if unlabelled:
        remedy = ". For a target, --family gaussian uses the codes."
        notes.about(name, "Read all values as categories, though only some have labels, in", remedy)
    texts = [labels.get(value, "").strip() or _spelled(value) for value in values]
    uses = Counter(texts)
    categories = [
        text if uses[text] == 1 else f"{text} ({_spelled(value)})"
        for text, value in zip(texts, values, strict=True)
    ]
    positions = pd.Index(values).get_indexer(pd.Index(column))
    return pd.Series(pd.Categorical.from_codes(positions, pd.Index(categories)))


def _spelled(code: object) -> str:
    return code if isinstance(code, str) else str(code).removesuffix(".0")
