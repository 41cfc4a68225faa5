"""Find installed fonts for the scripts that a plot's own font lacks."""

import contextlib
from collections.abc import Iterator
from typing import Any

from matplotlib import font_manager
from matplotlib.text import Text

from bayesrank._support.errors import listing


def _lacking(letters: set[str], path: str) -> set[str]:
    font = font_manager.get_font(path)
    return {letter for letter in letters if not font.get_char_index(ord(letter))}


def _installed() -> Iterator[Any]:
    """Matplotlib's list of fonts, then any that were installed since it made the list."""
    manager = font_manager.fontManager
    listed = sorted(manager.ttflist, key=lambda font: ("Sans" not in font.name, font.name))
    yield from (font for font in listed if not font.name.startswith("Last Resort"))  # only boxes
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in listed}):
        with contextlib.suppress(OSError, RuntimeError):  # damaged, or only bitmaps
            manager.addfont(path)
            yield manager.ttflist[-1]


def fit_fonts(figure: Any) -> list[str]:
    """Add fonts to each text that needs them. Gives a note if some characters are in no font."""
    needy = []
    missing = set()
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            own = font_manager.findfont(text.get_fontproperties())
            if letters := _lacking(set(text.get_text()) - {"\n"}, own):
                needy.append(text)
                missing |= letters
    fonts = _installed()
    families = []
    while missing and (font := next(fonts, None)):
        with contextlib.suppress(OSError, RuntimeError):
            if font.style == "normal" and _lacking(missing, font.fname) < missing:
                # A family's name stands for its regular face, which may have other characters.
                regular = font_manager.findfont(font_manager.FontProperties(family=[font.name]))
                missing = _lacking(missing, regular)
                families.append(font.name)
    for text in needy:
        text.set_fontfamily([*text.get_fontfamily(), *dict.fromkeys(families)])
    if not missing:
        return []
    return [
        f"The plot shows boxes for {listing(sorted(missing), 4)}, which no installed font has. "
        "Install one that does, such as a Noto font, or use the report."
    ]
