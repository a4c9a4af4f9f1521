"""Whether the chosen model is in working order, found without making it write anything."""

import threading
import time
from collections.abc import Callable

from sagekin.errors import ModelError
from sagekin.models.carriers import waiting

ANSWER_SECONDS = 5
_NO_SUCH_ROUTE = {200, 400, 404, 405, 501}
NEAR_SECONDS, FAR_SECONDS = 1, 60
"""How long a finding holds, for a server on this machine and for one elsewhere."""


class Watch:
    """Of one choice of model."""

    def __init__(self) -> None:
        self._failure = self._silence = ""
        self._asking = threading.Lock()
        self._good_until = 0.0

    def note(self, failure: str) -> None:
        """Why a call failed, or "" for one that did not."""
        self._failure, self._good_until = failure, 0.0

    def fault(self, ping: Callable[[], object], *, is_near: bool) -> str:
        if time.monotonic() > self._good_until and self._asking.acquire(blocking=False):
            try:
                was_silent, self._silence = self._silence, _silence(ping)
                if was_silent and not self._silence:
                    self._failure = ""  # It failed because it was down, and now it is back.
                self._good_until = time.monotonic() + (NEAR_SECONDS if is_near else FAR_SECONDS)
            finally:
                self._asking.release()
        return self._silence or self._failure


def _silence(ping: Callable[[], object]) -> str:
    from sagekin.models.carriers.server import RefusedError

    deadline = time.monotonic() + ANSWER_SECONDS

    def check() -> None:
        if time.monotonic() > deadline:
            raise ModelError("The model's server is running, but does not answer. Start it again.")

    try:
        with waiting.watched(check):
            ping()
    except RefusedError as error:  # Not every server lists its models.
        return str(error) * (error.status not in _NO_SUCH_ROUTE)
    except ModelError as error:
        return str(error)
    return ""
