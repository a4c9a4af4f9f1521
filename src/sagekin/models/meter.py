"""Every call of a model is charged to the energy budget, and gives way to the owner's."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from sagekin.errors import ModelError, StorageError
from sagekin.models import energy
from sagekin.models.carriers import waiting
from sagekin.models.carriers.protocol import Carrier, CarrierInfo, Ending, Request, Usage
from sagekin.record import Record, disk

GRACE_SECONDS = 3
"""The owner counts as present for this long after a turn, since another often follows."""


class Yielded(Exception):  # noqa: N818
    """Not a failure: background work gave the model up, and is taken up again later."""


class Presence:
    """Whether the owner is using the model, in this process or another."""

    def __init__(self, home: Path) -> None:
        self._file = home / "owner.lock"

    @contextmanager
    def held(self) -> Iterator[None]:
        with ExitStack() as stack:
            with suppress(OSError):  # A read-only home has no background work to hold off.
                stack.enter_context(disk.locked(self._file, shared=True))
                stack.callback(self._mark)
            yield

    def _mark(self) -> None:
        with suppress(OSError):  # The home may have been deleted meanwhile.
            self._file.touch()

    def is_here(self) -> bool:
        if not self._file.exists():
            return False
        recent = abs(time.time() - self._file.stat().st_mtime) < GRACE_SECONDS
        return recent or disk.is_held(self._file)

    def wait_until_gone(self) -> None:
        while self.is_here():
            time.sleep(GRACE_SECONDS / 10)


def detached(module: str, *arguments: str | Path) -> None:
    """Start background work that outlives this command."""
    import subprocess

    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", module, *arguments]
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


class Metered:
    def __init__(
        self,
        carrier: Carrier,
        record: Record,
        must_yield: Callable[[], bool] | None = None,
        cancelled: Callable[[], bool] = lambda: False,
        on_outcome: Callable[[str], object] = lambda failure: None,
    ) -> None:
        """With `must_yield` the calls are background work, and raise Yielded when it says so.

        `on_outcome` is told why a call failed, or "" when a reply has come whole.
        """
        self._on_outcome = on_outcome
        self._cancelled = cancelled
        self._carrier = carrier
        self._record = record
        self._must_yield = must_yield

    def describe(self) -> CarrierInfo:
        with self._calling():
            return self._carrier.describe()

    def count(self, text: str) -> int:
        with self._calling():
            return self._carrier.count(text)

    def generate(self, request: Request, on_text: Callable[[str], None]) -> Ending:
        def hear(piece: str) -> None:
            if self._must_yield and self._must_yield():
                raise Yielded
            self._stop_if_cancelled()
            if piece:
                on_text(piece)

        hear("")
        started, ending = time.perf_counter(), Ending("error")
        with self._calling(), ExitStack() as stack:
            if not self._must_yield:
                stack.enter_context(Presence(self._record.path.parent).held())
            try:
                ending = self._carrier.generate(
                    replace(request, background=bool(self._must_yield)), hear
                )
            finally:
                with suppress(StorageError):  # Whoever stores the reply reports a full disk.
                    energy.charge(self._record, Usage.of([ending]), time.perf_counter() - started)
        self._on_outcome("")
        return ending

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            with waiting.watched(self._stop_if_cancelled):
                yield
        except ModelError as error:
            self._on_outcome(str(error))
            raise

    def _stop_if_cancelled(self) -> None:
        if self._cancelled():
            raise KeyboardInterrupt  # A caller that hangs up is an owner who presses Ctrl-C.

    def close(self) -> None:
        """The pool closes the carrier."""
