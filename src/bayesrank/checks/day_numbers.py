"""Point out dates that a spreadsheet saved as counts of days, and that were ranked as amounts."""

import re
from collections.abc import Iterable

import numpy as np

from bayesrank._support.notes import Note, Notes
from bayesrank.checks.fitted import Fitted
from bayesrank.read.columns.in_use import dense_values

EXCEL_ORIGIN = np.datetime64("1899-12-30")
RECENT = (36526, 49310)  # 2000 to 2035: few other quantities lie wholly between these
POSSIBLE = (3654, 73051)  # 1910 to 2100, for a column that is named like a date
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(dat(e|um)|dob|fecha|dt|birthd|timestamp))|[a-z]Date")
MOST_COLUMNS_READ = 50


def check(fitted: Fitted) -> Iterable[Note]:
    rows, profile, notes = fitted.table.rows, fitted.table.profile, Notes()
    low, high = profile.stats.low, profile.stats.high
    suspects = [
        (j, is_named)
        for at in np.flatnonzero((low >= POSSIBLE[0]) & (high < POSSIBLE[1]))
        if (j := profile.numbers[at]) not in rows.roles.wanted and j >= rows.source.n_in_matrix
        if (is_named := _DATE_NAME.search(rows.source.names[j]))
        or RECENT[0] <= low[at] <= high[at] < RECENT[1]
    ]
    for j, is_named in suspects[:MOST_COLUMNS_READ]:
        values = dense_values(rows.columns, np.array([j]))
        if is_named or not (values % 1 > 0).any():
            first = np.nanmin(values)
            name, day = rows.source.names[j], EXCEL_ORIGIN + int(first)
            text = (
                f"Ranked {name!r} as a number, but it may hold dates as a spreadsheet counts them: "
                f"{first:g} would be {day}. If so, name it in exclude (--exclude) or keep (--keep)."
            )
            notes.add("day_numbers", text, [name])
    return notes
