"""The ways in which people write a number."""

import re
from typing import NamedTuple

MARKS = (".", ",")
SPACERS = " '’\u00a0\u2009\u202f"
CURRENCY = r"(?:US|R|C|A)?\$|[€£¥₹₩]|USD|EUR|GBP|CHF"
# A closed list, because the letters of "1st" or "4b" are not units.
MEASURES = r"%|‰|°[CF]?|[kmµμ]?g|[kcm]?m|m[lL]|lbs?|mmHg|kcal|mg/d[lL]|mmol/[lL]"

_DECORATED = re.compile(
    rf"(?P<sign>[-+]?)(?:(?P<before>{CURRENCY})\s*(?P<inner_sign>-?))?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,{SPACERS}]*[0-9])?[.,]?(?:[eE][-+]?[0-9]+)?)"
    rf"\s*(?P<after>{CURRENCY}|{MEASURES})?"
)
_DEBIT = re.compile(rf"\((?=.*(?:{CURRENCY}))(.+)\)|({CURRENCY})\s*\((.+)\)")
_INFINITY = re.compile(r"[-+]?inf(?:inity)?", re.IGNORECASE)
_UNGROUPED = {
    mark: rf"(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?" for mark in MARKS
}
_PLAIN = {mark: re.compile(rf"[-+]?{_UNGROUPED[mark]}") for mark in MARKS}
_GROUPED = {
    mark: re.compile(
        rf"(?:[1-9][0-9]{{0,2}}([{other}{SPACERS}])[0-9]{{3}}(?:\1[0-9]{{3}})*"
        rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}(?!,))"  # Indian lakhs and crores
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, other in (MARKS, MARKS[::-1])
}
_WITHOUT_GROUPING = {
    ".": str.maketrans("", "", "," + SPACERS),
    ",": str.maketrans(",", ".", "." + SPACERS),
}


class Number(NamedTuple):
    value: float
    unit: str = ""
    grouped: bool = False  # it has thousands separators


def parse_number(text: str, mark: str) -> Number | None:
    """The number that stripped text spells if `mark` is the decimal mark, or None."""
    if _PLAIN[mark].fullmatch(text):
        return Number(float(text.replace(",", ".")))
    if debit := _DEBIT.fullmatch(text):
        text = "-" + "".join(debit.groups(""))
    parts = _DECORATED.fullmatch(text.replace("\u2212", "-").replace("\u2013", "-"))
    if parts is None:
        return Number(float(text)) if text.isascii() and _INFINITY.fullmatch(text) else None
    sign, before, inner_sign, digits, after = parts.groups("")
    if (sign and inner_sign) or (before and after):
        return None
    grouped = not _PLAIN[mark].fullmatch(digits)
    if grouped and not _GROUPED[mark].fullmatch(digits):
        return None
    plain = digits.translate(_WITHOUT_GROUPING[mark])
    if plain.count(".") > 1:
        return None
    return Number(float(sign + inner_sign + plain), before or after, grouped)


def are_plain(texts: list[str], mark: str) -> bool:
    """Whether all are numbers with no units or thousands separators."""
    return all(map(_PLAIN[mark].fullmatch, texts))


def is_number(cell: object) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return not isinstance(cell, str) or any(parse_number(cell.strip(), mark) for mark in MARKS)


def mark_shown(text: str) -> str | None:
    """The decimal mark, if the text is a number under one mark only, as 1.5 and 1,234,567 are."""
    if "." not in text and "," not in text:
        return None
    fitting = [mark for mark in MARKS if parse_number(text, mark)]
    return fitting[0] if len(fitting) == 1 else None
