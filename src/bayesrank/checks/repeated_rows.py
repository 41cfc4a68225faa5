"""A row that was entered twice counts as two independent observations."""

from collections.abc import Iterator

from bayesrank._support.errors import counted
from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted

MOST_NAMED = 8


def check(fitted: Fitted) -> Iterator[Note]:
    (copies, originals), place = fitted.table.repeats, fitted.table.rows.place
    if len(copies):
        pairs = zip(copies[:MOST_NAMED], originals, strict=False)
        named = ", ".join(f"{place(copy)} = {place(original)}" for copy, original in pairs)
        more = f" and {len(copies) - MOST_NAMED:,} more" * (len(copies) > MOST_NAMED)
        text = (
            f"Found {counted(len(copies), 'repeated row')}, the same in the target and every "
            f"column in use, which chance cannot explain: {named}{more}. Each counts as new "
            "evidence, so the fit looks better and the ranks surer than they are. Unless they are "
            "separate observations, drop the copies (drop_duplicates in pandas)."
        )
        yield warning("repeated_rows", text)
