"""HTTP to a model server, with each way of failing put into words."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import httpx
import msgspec

from sagekin import network
from sagekin.errors import ModelError
from sagekin.models.carriers import waiting
from sagekin.models.carriers.protocol import ContextOverflowError, Request, is_this_machine

log = logging.getLogger(__name__)

READING_SECONDS = 900
"""A CPU can read a full context for many minutes before the first token comes."""
STALL_SECONDS = 120
"""Between two pieces of a reply."""
TIMEOUT, QUICK_SECONDS = httpx.Timeout(READING_SECONDS, connect=5), 20
MOST_BYTES, MOST_ERROR_BYTES = 32_000_000, 20_000
CHARACTERS_A_TOKEN, SLACK = 40, 20_000
"""A reply that is longer than its limit of tokens could spell is taken to be endless."""
# llama-server closes a connection after a stream without saying so, and loses the next request.
_NO_REUSE = httpx.Limits(max_keepalive_connections=0)
_OVERFLOW = re.compile(
    r"context.{0,80}(?:exceed|overflow)|(?:exceed|greater than|longer than).{0,60}context"
    r"|maximum (?:context|model|prompt) length|(?:prompt|input) is too long"
    r"|token count.{0,40}exceeds|reduce the length of the messages",
    re.I | re.S,
)
"""As llama-server, OpenAI, vLLM, LM Studio, OpenRouter, Anthropic, Gemini and Groq put it."""


class RefusedError(ModelError):
    """The server answered, but not with what was asked for. `said` is its own words."""

    def __init__(self, message: str, status: int = 200, said: str = "") -> None:
        super().__init__(message)
        self.status, self.said = status, said


class Pace:
    """Ends a reply that has stalled or is endless, however many bytes its server sends."""

    def __init__(self, name: str, request: Request, on_wait: Callable[[], object]) -> None:
        self._name = name
        self._on_wait = on_wait
        self._left = CHARACTERS_A_TOKEN * request.max_tokens + SLACK
        self._patience, self._since = READING_SECONDS, time.monotonic()
        # Some servers hold a tool call back until it is whole.
        self._patience_later = READING_SECONDS if request.tools else STALL_SECONDS

    def heard(self, characters: int) -> None:
        if not characters:
            return self.check()
        self._patience, self._since = self._patience_later, time.monotonic()
        self._left -= characters
        if self._left < 0:
            raise ModelError(f"{self._name} went on far past the limit of the reply. Try another.")
        return None

    def check(self) -> None:
        if time.monotonic() - self._since > self._patience:
            raise ModelError(
                f"{self._name} has stalled: it wrote nothing for {self._patience:g} seconds. "
                "Start it again, or choose another with `sagekin model use`."
            )
        self._on_wait()


class Server:
    def __init__(
        self,
        url: str,
        *,
        advice: str,
        if_refused: str = "",
        key: str | None = None,
        socket: Path | None = None,
    ) -> None:
        """`advice` is the next step to offer when the server cannot be reached."""
        self.url = url
        self.name = "The embedded engine" if socket else f"The model server at {url}"
        self.key = key
        self.is_local = is_this_machine(httpx.URL(url).host)
        self._advice = advice
        self._if_refused = if_refused or (
            "Check the address and the model's name, or choose another with `sagekin model use`."
        )
        self._socket = socket

    @cached_property
    def _client(self) -> httpx.Client:
        transport = None
        if self.is_local:  # Naming a transport bypasses proxies.
            path = str(self._socket) if self._socket else None
            is_secure = self.url.startswith("https")
            transport = httpx.HTTPTransport(uds=path, verify=is_secure, limits=_NO_REUSE)
        return network.client(timeout=TIMEOUT, transport=transport, limits=_NO_REUSE)

    def close(self) -> None:
        if "_client" in self.__dict__:
            self._client.close()

    def get(self, path: str, *, patient: bool = False) -> Any:
        with self._request("GET", path, timeout=TIMEOUT if patient else QUICK_SECONDS) as response:
            return self.parse(b"".join(self._chunks(response)))

    def post(self, path: str, body: Mapping[str, object]) -> Any:
        with self._request("POST", path, json=body) as response:
            return self.parse(b"".join(self._chunks(response)))

    @contextmanager
    def lines(self, path: str, body: Mapping[str, object], pace: Pace) -> Iterator[Iterator[bytes]]:
        """Stream an answer. A server that is busy is asked again, a few times."""
        retries = not self._socket
        with waiting.watched(pace.check), self._request("POST", path, retries, json=body) as answer:
            yield self._lines_of(answer)

    def _lines_of(self, response: httpx.Response) -> Iterator[bytes]:
        """Only a line feed ends a line: U+2028 may stand raw inside JSON."""
        pending = bytearray()
        for chunk in self._chunks(response):
            pending += chunk
            if b"\n" in chunk:
                *lines, pending = pending.split(b"\n")
                yield from (bytes(line) for line in lines if line.strip())
        if pending.strip():
            yield bytes(pending)

    def _chunks(self, response: httpx.Response) -> Iterator[bytes]:
        size = 0
        for chunk in response.iter_bytes():
            if (size := size + len(chunk)) > MOST_BYTES:
                raise ModelError(f"{self.name} sent {MOST_BYTES // 10**6} MB, and no end to it.")
            yield chunk

    def parse(self, data: bytes, shape: Any = dict[str, Any]) -> Any:
        try:
            answer = msgspec.json.decode(data, type=dict[str, Any])
            if answer.get("error"):
                raise self._refusal("failed", data[:MOST_ERROR_BYTES].decode(errors="replace"))
            return msgspec.convert(answer, shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise RefusedError(
                f"{self.name} did not answer as a model server does. Check its address with "
                "`sagekin model show`."
            ) from None

    def broke_off(self) -> ModelError:
        return ModelError(f"{self.name} stopped before the reply was finished. {self._advice}")

    @contextmanager
    def _request(
        self, method: str, path: str, retries: bool = False, **options: Any
    ) -> Iterator[httpx.Response]:
        options["extensions"] = {"trace": waiting.trace}
        options["headers"] = {"Authorization": f"Bearer {self.key}".encode()} if self.key else {}
        try:
            for tries in count(1):
                with self._client.stream(method, self.url + path, **options) as response:
                    if response.is_success:
                        yield response
                        return
                    said = next(response.iter_bytes(MOST_ERROR_BYTES), b"").decode(errors="replace")
                refusal = self._refusal(f"answered {response.status_code}", said, response)
                is_final = isinstance(refusal, ContextOverflowError) or "insufficient_quota" in said
                if (
                    is_final
                    or not retries
                    or (pause := network.pause_after(response, tries)) is None
                ):
                    raise refusal
                log.info("%s is busy or failing. Trying again in %.0f s.", self.name, pause)
                waiting.pause(pause)
        except httpx.HTTPError as error:
            cause = self._without_key(str(error) or type(error).__name__)
            raise ModelError(f"{self.name} is not answering ({cause}). {self._advice}") from None

    def _refusal(self, what: str, text: str, response: httpx.Response | None = None) -> ModelError:
        status, text = response.status_code if response else 200, self._without_key(text)
        said = f"{self.name} {what}: {' '.join(text.split())[:300]}"
        if _OVERFLOW.search(text):
            return ContextOverflowError(
                f"{said}. Give its true size with `sagekin model use SPEC --context N`."
            )
        if status in {401, 403} and not self._socket:
            advice = "It wants a key: give one in `sagekin model use --key`, or in SAGEKIN_API_KEY."
        elif status in {402, 429} and response:
            pause = network.asked_pause(response)
            later = f"in {pause:,.0f} seconds" if pause else "later"
            advice = f"It limits how much you may ask. Try again {later}, or see to your account."
        elif status >= 500 and not self._socket:
            advice = "The fault is its own. Try again later, or see its log."
        elif 400 <= status < 500:
            advice = self._if_refused
        else:
            advice = self._advice
        return RefusedError(f"{said}. {advice}", status, text)

    def _without_key(self, text: str) -> str:
        return text.replace(self.key, "[key]") if self.key else text
