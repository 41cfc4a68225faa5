"""Stop soon after Ctrl-C, whatever the work is doing."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

INTERRUPTED = 130
GRACE_SECONDS = 0.7  # for Python to tidy up by itself
SHOW_CURSOR = "\x1b[?25h\n"


def stop(prefix: str = "") -> NoReturn:
    """Exit without waiting for threads that are inside long products."""
    with suppress(OSError):
        os.write(2, f"{prefix}Stopped.\n".encode())
    os._exit(INTERRUPTED)


@contextmanager
def prompt_interrupts() -> Iterator[None]:
    """Python raises KeyboardInterrupt only once compiled code returns, which can take minutes."""
    listener, bell = socket.socketpair()

    def watch() -> None:
        with listener:
            while heard := listener.recv(1):
                if heard[0] == signal.SIGINT:
                    time.sleep(GRACE_SECONDS)
                    stop(SHOW_CURSOR if sys.stderr.isatty() else "")

    with bell:
        bell.setblocking(False)
        previous = signal.set_wakeup_fd(bell.fileno())
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            signal.set_wakeup_fd(previous)
