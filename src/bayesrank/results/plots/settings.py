"""Matplotlib's settings belong to the whole process, so one thread draws at a time."""

import contextlib
import os
import threading
import warnings
from collections.abc import Iterator
from typing import Any

from matplotlib import style

# Without random ids, one ranking always gives the same bytes. Journals refuse Type 3 fonts.
_FOR_FILES: Any = {"svg.hashsalt": "bayesrank", "pdf.fonttype": 42}
# Text stays text, since a browser has fonts for scripts that Matplotlib lacks.
_FOR_BROWSERS: Any = ["default", _FOR_FILES, {"svg.fonttype": "none"}]

#: Held by whatever draws, even with the caller's settings, which another thread may have set aside.
drawing = threading.RLock()

if hasattr(os, "register_at_fork"):  # or a child would wait for a thread that it does not have
    os.register_at_fork(
        before=drawing.acquire, after_in_parent=drawing.release, after_in_child=drawing.release
    )


@contextlib.contextmanager
def rendering(for_browser: bool) -> Iterator[None]:
    """The settings for a picture that we save. A browser's ignores the caller's style."""
    settings = _FOR_BROWSERS if for_browser else _FOR_FILES
    with drawing, style.context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield
