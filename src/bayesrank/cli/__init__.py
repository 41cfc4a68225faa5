"""The command. It imports the numerical stack only once there is work to do."""

import contextlib
import sys

from bayesrank._errors import InputError
from bayesrank._text import printable
from bayesrank.cli._interrupt import INTERRUPTED, prompt_interrupts, stop


def main() -> None:
    from bayesrank.cli._app import app

    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with prompt_interrupts():
            app(prog_name="bayesrank")
    except InputError as error:
        print(f"Error: {printable(error)}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("Error: out of memory. Use fewer columns, rows or draws.", file=sys.stderr)
        sys.exit(2)
    except SystemExit as exit:
        if exit.code == INTERRUPTED:
            stop()
        raise
