"""The llama.cpp process behind the embedded carrier: starting it, finding it and stopping it.

One engine serves a model to all of a user's agents, on a private socket and with a key. It
outlives the command that started it, and leaves once nobody has used it for a while.
"""

import hashlib
import logging
import os
import secrets
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import Timer

import msgspec

from sagekin.errors import ModelError
from sagekin.models.carriers import builds, tuning
from sagekin.models.carriers.builds import Setup
from sagekin.record.disk import is_held, locked, write_whole

log = logging.getLogger(__name__)

IDLE_SECONDS, LOAD_SECONDS = 600, 900
POLL_SECONDS = 0.05
PATIENT_SECONDS = 2
"""A longer wait for another's turn is announced."""
_ENVIRONMENT = {
    # Threads that spin while they wait starve one another as soon as another program is busy.
    "GOMP_SPINCOUNT": "500",
    # Every token reads all of the weights, which is quicker in large pages.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


def _runtime_folder() -> Path:
    """Under the temporary folder, since a socket's path may have only about 100 characters."""
    base = tempfile.gettempdir()
    folder = Path(base if len(base) < 60 else "/tmp", f"sagekin-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode != stat.S_IFDIR | 0o700:
        raise ModelError(f"{folder} is not private to you. Remove it, or set TMPDIR elsewhere.")
    return folder


class Engine:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.socket = folder / "api.sock"
        self.slots = folder / "slots"
        self.holds = folder / "holds"
        """Names the saved prefix that the engine's one slot begins with."""
        self.reader = folder / "reader"
        """Names the client whose prompt the slot holds."""
        self._key = folder / "key"
        self._ready = folder / "ready"
        self._loading = folder / "loading"
        """Holds the pid of an engine that is not ready yet."""
        self._alive = folder / "alive.lock"
        self._turn = folder / "turn.lock"
        self._queue = folder / "queue.lock"

    @classmethod
    def for_model(cls, weights_sha256: str, context: int) -> "Engine":
        name = hashlib.sha256(f"{weights_sha256} {context}".encode()).hexdigest()[:12]
        engine = cls(_runtime_folder() / name)
        engine.folder.mkdir(exist_ok=True)
        return engine

    @classmethod
    def running(cls) -> list["Engine"]:
        return [engine for engine in cls.known() if engine.is_running]

    @classmethod
    def known(cls) -> list["Engine"]:
        """With those that have ended, which after a crash may have left what they read."""
        return [cls(folder) for folder in _runtime_folder().iterdir()]

    @classmethod
    def pids(cls) -> Iterator[int]:
        for engine in cls.running():
            with suppress(OSError, ValueError):  # It is still loading.
                yield int(engine._ready.read_bytes())

    @property
    def key(self) -> str:
        return self._key.read_text("ascii")

    @property
    def is_running(self) -> bool:
        """The engine holds a lock for life, which no crash can leave behind."""
        return is_held(self._alive, exclusively=True)

    @property
    def is_wanted(self) -> bool:
        """Whether anyone is waiting for a turn."""
        return is_held(self._queue)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Have the engine to ourselves. It neither serves another nor idles out meanwhile."""
        (_runtime_folder() / self.folder.name).mkdir(
            exist_ok=True
        )  # It may have been cleaned away.
        notice = Timer(PATIENT_SECONDS, log.info, ["Waiting for the model, which is busy."])
        with ExitStack() as held:
            if is_held(self._turn):
                held.callback(notice.cancel)
                notice.start()
            with locked(self._queue, shared=True):
                held.enter_context(locked(self._turn))
            held.callback(self._turn.touch)
            notice.cancel()
            yield

    def ensure_started(self, model: Path, context: int, setup: Setup | None = None) -> None:
        """Call this inside a turn. Without a `setup`, it is the one that is in force."""
        if self.is_running and self._loading.exists():  # An interrupted command left it so.
            log.info("Loading %s", model.name)
        elif not all(each.exists() for each in (self.socket, self._key, self.slots)):
            self._ready.unlink(missing_ok=True)  # An engine that has lost those is of no use.
        while self.is_running and not self._ready.exists():
            time.sleep(POLL_SECONDS)
        if self.is_running:
            return
        if setup:
            if cause := self._start(model, context, setup, is_trial=True):
                raise ModelError(f"Cannot load {model}: {cause}.")
            return
        setup = builds.in_force()
        log.info("Loading %s", model.name)
        if not (cause := self._start(model, context, setup)):
            return
        plainer = replace(setup, tuning=replace(setup.tuning, kernels=False))
        if plainer == setup or self._start(model, context, plainer):
            raise _not_loaded(model, setup, cause)
        log.warning("The faster kernels are left out (%s). SAGEKIN_KERNELS=0 skips them.", cause)

    def _start(self, model: Path, context: int, setup: Setup, *, is_trial: bool = False) -> str:
        """Gives the cause, if it does not load."""
        self._clear()
        self.slots.mkdir()
        if not self._key.exists():
            write_whole(self._key, secrets.token_hex().encode())
        idle = tuning.whole_number("SAGEKIN_ENGINE_IDLE", IDLE_SECONDS)
        arguments = (self.folder, model, context, idle, msgspec.json.encode(setup).decode())
        output = self.folder / "engine.log"
        with output.open("wb") as file:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                cwd="/",
                env=_ENVIRONMENT | dict(os.environ),
                start_new_session=True,
            )
        try:
            while not self._ready.exists():
                if process.poll() is not None:
                    return _cause(process.returncode, output)
                time.sleep(POLL_SECONDS)
        except KeyboardInterrupt:
            if is_trial:  # Any other goes on loading, for the next command.
                process.kill()
            raise
        return ""

    def stop(self) -> None:
        """Wait for the reply under way, then end the engine and all that it has read."""
        with self.turn():
            while self.is_running:
                self._ready.unlink(missing_ok=True)
                with suppress(OSError):  # Until it has loaded, it heeds nothing else.
                    os.killpg(int(self._loading.read_bytes()), signal.SIGKILL)
                time.sleep(POLL_SECONDS)
            self._clear()

    def _clear(self) -> None:
        for path in (self._ready, self._loading, self.socket, self.holds, self.reader):
            path.unlink(missing_ok=True)
        shutil.rmtree(self.slots, ignore_errors=True)

    def serve(self, model: str, context: int, idle: int, *, setup: Setup) -> None:
        """The engine's own process."""
        launch = builds.Launch(model, context, setup.tuning, self.socket, self.key, self.slots)
        with locked(self._alive), ExitStack() as running:
            lock = self._alive.stat().st_ino
            write_whole(self._loading, str(os.getpid()).encode())
            signal.alarm(LOAD_SECONDS)  # It holds even if whoever started it is gone.
            pid = running.enter_context(setup.build.serving(launch))
            signal.alarm(0)
            self._loading.unlink()
            write_whole(self._ready, str(pid).encode())
            while self._is_ready(pid) and (pid == os.getpid() or not _has_ended(pid)):
                time.sleep(0.2)
                with suppress(OSError), locked(self._turn, wait=False):
                    if time.time() - self._turn.stat().st_mtime > idle:
                        self._ready.unlink()
            running.close()
            with suppress(OSError):  # If its lock was cleaned away, the files are another's by now.
                if self._alive.stat().st_ino == lock:
                    self._clear()
            os._exit(0)

    def _is_ready(self, pid: int) -> bool:
        with suppress(OSError):
            return self._ready.read_bytes() == str(pid).encode()
        return False


def _cause(status: int, output: Path) -> str:
    if status == -signal.SIGALRM:
        return f"it was not ready after {LOAD_SECONDS // 60} minutes"
    lines = output.read_text("utf-8", "replace").strip().splitlines()
    return next((line.strip() for line in lines if "error" in line.lower()), builds.ending(status))


def _not_loaded(model: Path, setup: Setup, cause: str) -> ModelError:
    is_chosen = setup.engine != builds.BUILT_IN or tuning.saved()
    back = f"The engine was {setup}; `sagekin model engine built-in` goes back. "
    return ModelError(
        f"Cannot load {model}: {cause}. {back if is_chosen else ''}If the file is damaged, "
        "delete it and fetch it again; if memory is short, `sagekin model use` a smaller model."
    )


def _has_ended(child: int) -> bool:
    return os.waitpid(child, os.WNOHANG)[0] == child


if __name__ == "__main__":
    Engine(Path(sys.argv[1])).serve(
        sys.argv[2], *map(int, sys.argv[3:5]), setup=msgspec.json.decode(sys.argv[5], type=Setup)
    )
