"""Naming a broker, and running one in the founder's home for a society that has no other."""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from sagekin.errors import BrokerError, InputError
from sagekin.record import disk

FOLDER, CONFIG, PID, LOG = "broker", "nats.conf", "pid", "nats.log"
START_SECONDS = 20


def checked(urls: str) -> str:
    """One or more, between commas. A bare HOST:PORT will do."""
    spelled = [url if "://" in url else f"nats://{url}" for url in urls.replace(",", " ").split()]
    try:
        parts = [urlsplit(url) for url in spelled]
        if parts and all(p.scheme in {"nats", "tls"} and p.hostname and p.port != 0 for p in parts):
            port = ("", ":4222")
            return ",".join(f"{p.scheme}://{p.netloc}{port[not p.port]}" for p in parts)
    except ValueError:
        pass
    raise InputError(
        "A broker's URL looks like nats://HOST:4222, or tls://USER:PASSWORD@HOST:4222."
    )


class LocalBroker:
    def __init__(self, home: Path) -> None:
        self._folder = home / FOLDER

    @property
    def exists(self) -> bool:
        return (self._folder / CONFIG).exists()

    def create(self, listen: str) -> str:
        """Returns its URL, with credentials. Without a port in `listen`, a free one is taken."""
        # By default it acknowledges a write up to two minutes before the disk has it.
        sync = ", sync_interval: always" if self._version() >= (2, 10) else ""
        if self.exists:
            raise InputError(
                f"An earlier society's broker is in {self._folder}. If nobody uses it, run "
                "`sagekin society stop-broker` and delete that folder."
            )
        address = urlsplit(checked(listen))
        host = address.hostname or ""
        if host in {"0.0.0.0", "::"}:
            raise InputError("Give the address by which other members reach this machine.")
        try:
            wanted = urlsplit(f"//{listen}").port or 0
            with socket.create_server((host, wanted)) as probe:
                port = probe.getsockname()[1]
        except OSError as error:
            raise BrokerError(f"Cannot listen on {listen}: {error.strerror}.") from None
        password = secrets.token_hex(24)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        config = f'listen: "{host}:{port}"\njetstream {{ store_dir: "."{sync} }}\n'
        config += f'authorization {{ user: sagekin, password: "{password}" }}\n'
        disk.write_whole(self._folder / CONFIG, config.encode())
        return f"nats://sagekin:{password}@{host}:{port}"

    def start(self) -> None:
        """It outlives this command, since the other members need it."""
        with disk.locked(self._folder / "start.lock"):
            if self._process():
                return
            with (self._folder / LOG).open("wb") as log:
                process = subprocess.Popen(
                    [self._program(), "--config", CONFIG, "--pid", PID],
                    cwd=self._folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            deadline = time.monotonic() + START_SECONDS
            while b"Server is ready" not in (self._folder / LOG).read_bytes():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise BrokerError(f"The broker did not start. See {self._folder / LOG}.")
                time.sleep(0.05)

    def stop(self) -> bool:
        if process := self._process():
            process.send_signal(signal.SIGINT)
            with suppress(psutil.TimeoutExpired):
                process.wait(START_SECONDS)
        return bool(process)

    def destroy(self) -> None:
        self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _process(self) -> psutil.Process | None:
        """After a reboot, that pid may be another program's."""
        with suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int((self._folder / PID).read_bytes()))
            if self._folder.samefile(process.cwd()):
                return process
        return None

    def _version(self) -> tuple[int, ...]:
        said = subprocess.run([self._program(), "--version"], capture_output=True, check=False)
        return tuple(map(int, re.findall(rb"\d+", said.stdout)[:2]))

    @staticmethod
    def _program() -> str:
        path = f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin"
        if not (program := shutil.which("nats-server", path=path)):
            raise InputError("Install nats-server, or name a broker with --broker URL.")
        return program
