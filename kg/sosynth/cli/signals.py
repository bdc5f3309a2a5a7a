"""Ctrl-C ends a command within seconds, even in a library call that Python cannot interrupt."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130
_CLEAN_UP_SECONDS = 3
_SHOW_CURSOR = b"\x1b[?25h\n"


@contextmanager
def interruptible() -> Iterator[None]:
    """A command that takes too long to clean up, or gets a second Ctrl-C, ends as if killed, which harms nothing."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:  # As in a background job.
        yield
        return
    signal.signal(signal.SIGINT, _interrupt)
    listener, alarm = socket.socketpair()
    alarm.setblocking(False)
    earlier = signal.set_wakeup_fd(alarm.fileno())
    threading.Thread(target=_watch, args=[listener], daemon=True).start()
    try:
        yield
    except (Exception, KeyboardInterrupt):
        # A library may turn the interruption into an error of its own.
        if signal.getsignal(signal.SIGINT) is _leave:
            sys.exit(INTERRUPTED)
        raise
    finally:
        signal.set_wakeup_fd(earlier)
        alarm.close()
        if signal.getsignal(signal.SIGINT) is _interrupt:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _interrupt(*details: object) -> None:
    signal.signal(signal.SIGINT, _leave)
    sys.unraisablehook = lambda _: None  # Raised inside a finalizer, the exception would be printed.
    raise KeyboardInterrupt


def _watch(listener: socket.socket) -> None:
    """Python runs a handler only once the main thread is back from a library call, but writes here at once."""
    with listener:
        while numbers := listener.recv(64):
            if signal.SIGINT in numbers:
                time.sleep(_CLEAN_UP_SECONDS)
                _leave()


def _leave(*details: object) -> None:
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)  # A progress bar hides it.
    os._exit(INTERRUPTED)
