"""Keep users' text as text, wherever it is shown."""

import unicodedata

_HIDDEN = ("Cc", "Cf", "Cs", "Zl", "Zp")  # controls, direction marks, surrogates, line breaks


def printable(text: object) -> str:
    """Spell out the characters that a terminal or a plot would obey or hide."""
    return "".join(
        repr(letter)[1:-1] if unicodedata.category(letter) in _HIDDEN else letter
        for letter in str(text)
    )


def spreadsheet_safe(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula else text


def number(value: float, digits: int = 3) -> str:
    """A number rounded for reading, or nothing for NaN."""
    if value != value:
        return ""
    if 10**digits <= abs(value) + 0.5 < 1e6:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".rstrip(".") if value else "0"
