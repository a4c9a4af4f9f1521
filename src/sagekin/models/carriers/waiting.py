"""Letting a caller end a wait for a model server, however deep in a carrier that wait is.

A carrier may come from a plugin, so the means cannot be an argument of its methods.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

WATCH_SECONDS = 0.2
_checks = ContextVar[tuple[Callable[[], object], ...]]("checks", default=())


@contextmanager
def watched(check: Callable[[], object]) -> Iterator[None]:
    """While this thread waits for a server, `check` is called often. It raises to hang up."""
    before = _checks.set((*_checks.get(), check))
    try:
        yield
    finally:
        _checks.reset(before)


def pause(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(left, WATCH_SECONDS))
        _check()


def trace(step: str, details: Mapping[str, Any]) -> None:
    """As httpcore's `trace`, it has a new connection read in short spells, with checks between."""
    if step.endswith((".connect_tcp.complete", ".connect_unix_socket.complete", "_tls.complete")):
        stream = details["return_value"]
        stream.read = partial(_read, stream.read)


def _read(read: Callable[[int, float], bytes], size: int, timeout: float | None = None) -> bytes:
    from httpcore import ReadTimeout

    deadline = time.monotonic() + (timeout or float("inf"))
    while True:
        try:
            return read(size, WATCH_SECONDS)
        except ReadTimeout:
            if time.monotonic() > deadline:
                raise
        _check()


def _check() -> None:
    for check in _checks.get():
        check()
