"""The command. It imports the numerical stack only once there is work to do."""

import atexit
import gc
import sys
from typing import NoReturn

from bayesrank._support.errors import InputError
from bayesrank._support.text import printable
from bayesrank.cli._interrupt import INTERRUPTED, prompt_interrupts, stop
from bayesrank.cli._streams import dependable_streams


def _fail(message: object) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(2)


def main() -> None:
    # Imports make a million objects that last. Searching those for cycles, on the way and again at
    # the exit, would take a quarter of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from bayesrank.cli._app import app

    with dependable_streams():
        try:
            with prompt_interrupts():
                app(prog_name="bayesrank")
        except (InputError, OSError) as error:
            _fail(error)
        except MemoryError:
            _fail("out of memory. Use fewer columns, rows or draws.")
        except SystemExit as exit:
            if exit.code == INTERRUPTED:
                stop()
            raise
