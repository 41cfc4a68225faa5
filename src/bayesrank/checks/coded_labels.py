"""Point out codes for labels, such as sites 1 to 5, that were fitted as a slope."""

import re
from collections.abc import Iterable

import numpy as np

from bayesrank._notes import Note, Notes
from bayesrank.checks.fitted import Fitted
from bayesrank.features.columns import dense_values

MOST_CODES, MOST_NAMES, MOST_COLUMNS_READ = 30, 10_000, 50
_LABEL_NAME = re.compile(
    r"(?:\w+ )*(?:site|cent(?:re|er)|clinic|hospital|inst(?:itution)?|race|ethnic(?:ity)?|region"
    r"|country|state|county|district|city|batch|plate|cohort|arm|marital(?: status)?|occupation"
    r"|religion|diagnosis|species|school|ward|zip|postcode|type|subtype|category|group)"
    r"(?: ?(?:id|no|nr|num|number|code|cd|cat))?"
)
# These count things, or are in order.
_AMOUNT_NAME = re.compile(
    r"(?:n|no|num|number|count|days|years|age|income|size|dose) |.* (in|at|per) "
)


def _names_labels(name: str) -> bool:
    words = " ".join(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)).strip().lower()
    return bool(_LABEL_NAME.fullmatch(words)) and not _AMOUNT_NAME.match(words)


def check(fitted: Fitted) -> Iterable[Note]:
    rows, survey, notes = fitted.data.rows, fitted.data.survey, Notes()
    low, high, others = survey.stats.low, survey.stats.high, rows.columns.others
    numbers = survey.numbers[(low % 1 == 0) & (high % 1 == 0) & (high - low >= 2)]
    if len(numbers) > MOST_NAMES:  # genotypes or counts, beside which labels are not plain columns
        numbers = np.intersect1d(numbers, list(others))
    suspects = [
        j
        for j in numbers
        if _names_labels(rows.source.names[j]) and (j not in others or not others[j].levels)
    ]
    for j in suspects[:MOST_COLUMNS_READ]:
        values = dense_values(rows.columns, np.array([j]))
        codes = np.unique(values[~np.isnan(values)])
        if 2 < len(codes) <= min(MOST_CODES, len(values) / 3) and not (codes % 1).any():
            notes.about(
                "codes_as_numbers",
                rows.source.names[j],
                "Fitted a slope to the few whole numbers in",
                ". If they are codes for labels, a slope misses most of the effect: name such a "
                "column in categorical (--categorical).",
            )
    return notes
