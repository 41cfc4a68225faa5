"""Which of two labels is the positive class, when the user has not said."""

import re

from bayesrank._support.arrays import Array
from bayesrank.read.columns.variable import Variable, words_of

#: How surely a label is the negative class. The first that fits decides. "Healthy" outdoes
#: "Non-small-cell cancer".
_NEGATIVITY = (
    (r"^(none|no[nt]?( .*)?|n|nein|nee|nej|nie|não|false|neg(ative?)?|absent|never)$", 2),
    (r"\b(controls?|ctrl|ctl|healthy|normal|unaffected|hc|wt|wild ?type|placebo|sham)\b", 3),
    (r"^(yes|y|ja|oui|s[ií]|sim|tak|true|pos(itive?)?|present|ever)$", -2),
    (r"^(alive|living|benign|censored)$", 1),
    (r"^(cases?|dead|died|deceased|malignant|tumou?r|diseased?|event)$", -1),
)


def _negativity(label: str) -> int:
    label = label.strip()
    if label.endswith(("-", "−", "+")):
        return -2 if label.endswith("+") else 2
    return next((score for words, score in _NEGATIVITY if re.search(words, words_of(label))), 0)


def positive_code(target: Variable, counts: Array) -> tuple[int, bool]:
    """0 or 1, and whether it was taken only for being the rarer."""
    first, second = target.levels or []
    if lead := _negativity(first) - _negativity(second):
        return int(lead > 0), False
    if all(re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", label) for label in (first, second)):
        return int(float(second) > float(first)), False
    if target.is_ordered or first.casefold() > second.casefold():  # an order that the user gave
        return 1, False
    return int(counts[1] <= counts[0]), True
