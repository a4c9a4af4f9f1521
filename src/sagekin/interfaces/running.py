"""Finding the `serve` of a home, starting one in the background, and stopping it."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sagekin.errors import SagekinError
from sagekin.record import disk
from sagekin.record.layout import SERVING

ADDRESS, LOG = "serve.json", "serve.log"
WAIT_SECONDS, POLL_SECONDS = 120, 0.05


@dataclass(frozen=True)
class Address:
    url: str
    pid: int


@contextmanager
def announced(home: Path, url: str) -> Iterator[None]:
    with disk.explained():
        disk.write_whole(home / ADDRESS, msgspec.json.encode(Address(url, os.getpid())))
    try:
        yield
    finally:
        (home / ADDRESS).unlink(missing_ok=True)


def find(home: Path) -> Address | None:
    """One that is still starting is waited for."""
    deadline = time.monotonic() + WAIT_SECONDS
    while disk.is_held(home / SERVING, exclusively=True):
        with suppress(OSError, msgspec.DecodeError):
            address = msgspec.json.decode((home / ADDRESS).read_bytes(), type=Address)
            if _is_serving(address.pid, home):  # A crash leaves the file of an earlier one.
                return address
        if time.monotonic() > deadline:
            raise SagekinError("`serve` is running, but gives no address. Start it again.")
        time.sleep(POLL_SECONDS)
    return None


def start(home: Path, port: int) -> Address:
    command = [sys.executable, "-P", "-m", "sagekin", "serve", f"--home={home}", f"--port={port}"]
    with disk.explained(), (home / LOG).open("wb") as log:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    while not (address := find(home)):
        if process.poll() is not None:
            said = (home / LOG).read_text(errors="replace").strip().rpartition("\n")[2]
            raise SagekinError(f"`serve` did not start. {said.removeprefix('Error: ')}")
        time.sleep(POLL_SECONDS)
    return address


def stop(home: Path) -> bool:
    """False if none was running."""
    if not (address := find(home)):
        return False
    os.kill(address.pid, signal.SIGTERM)
    with disk.locked(home / SERVING, shared=True):
        return True


def _is_serving(pid: int, home: Path) -> bool:
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).create_time() <= (home / ADDRESS).stat().st_mtime + 1
    return False


def is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False
