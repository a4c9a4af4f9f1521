"""HTTP to a model server, with each way of failing put into words."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import msgspec

from sagekin.errors import ModelError
from sagekin.models.carriers import waiting
from sagekin.models.carriers.protocol import ContextOverflowError, is_this_machine

# A CPU can read a full context for many minutes before the first token comes.
TIMEOUT = httpx.Timeout(900, connect=5)
QUICK_SECONDS = 20
# llama-server closes a connection after a stream without saying so, and loses the next request.
_NO_REUSE = httpx.Limits(max_keepalive_connections=0)


class RefusedError(ModelError):
    """The server answered, but not with what was asked for."""


class Server:
    def __init__(
        self, url: str, *, advice: str, key: str | None = None, socket: Path | None = None
    ) -> None:
        """`advice` is the next step to offer when the server cannot be reached."""
        self.url = url
        self._name = "The embedded engine" if socket else f"The model server at {url}"
        self._advice = advice
        self._key = key
        address = httpx.URL(url)
        self.is_local = is_this_machine(address.host)
        transport = None
        if self.is_local and address.scheme == "http":
            # Naming a transport bypasses proxies. Plain HTTP need not load the certificates.
            path = str(socket) if socket else None
            transport = httpx.HTTPTransport(uds=path, verify=False, limits=_NO_REUSE)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = httpx.Client(
            headers=headers, timeout=TIMEOUT, transport=transport, limits=_NO_REUSE
        )

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, *, patient: bool = False) -> Any:
        with self._request("GET", path, timeout=TIMEOUT if patient else QUICK_SECONDS) as response:
            return self.parse(response.read())

    def post(self, path: str, body: Mapping[str, object]) -> Any:
        with self._request("POST", path, json=body) as response:
            return self.parse(response.read())

    @contextmanager
    def lines(
        self, path: str, body: Mapping[str, object], meanwhile: Callable[[], object]
    ) -> Iterator[Iterator[bytes]]:
        """Stream an answer. `meanwhile` is called while the server is silent, and may raise."""
        with waiting.watched(meanwhile), self._request("POST", path, json=body) as response:
            yield self._lines_of(response)

    def _lines_of(self, response: httpx.Response) -> Iterator[bytes]:
        """Only a line feed ends a line: U+2028 may stand raw inside JSON."""
        pending = b""
        for chunk in response.iter_bytes():
            *whole, pending = (pending + chunk).split(b"\n")
            yield from filter(bytes.strip, whole)
        if pending.strip():
            yield pending

    def parse(self, data: bytes, shape: Any = dict[str, Any]) -> Any:
        try:
            answer = msgspec.json.decode(data, type=dict[str, Any])
            if answer.get("error"):
                raise self._refusal("failed", data.decode())
            return msgspec.convert(answer, shape)
        except msgspec.DecodeError:
            raise RefusedError(
                f"{self._name} did not answer as a model server does. Check its address with "
                "`sagekin model show`."
            ) from None

    def broke_off(self) -> ModelError:
        return ModelError(f"{self._name} stopped before the reply was finished. {self._advice}")

    @contextmanager
    def _request(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        options["extensions"] = {"trace": waiting.trace}
        try:
            with self._client.stream(method, self.url + path, **options) as response:
                if not response.is_success:
                    response.read()
                    raise self._refusal(f"answered {response.status_code}", response.text)
                yield response
        except httpx.HTTPError as error:
            cause = self._without_key(str(error) or type(error).__name__)
            raise ModelError(f"{self._name} is not answering ({cause}). {self._advice}") from None

    def _refusal(self, what: str, text: str) -> ModelError:
        said = f"{self._name} {what}: {' '.join(self._without_key(text).split())[:300]}"
        if "context" in text and "exceed" in text:
            return ContextOverflowError(
                f"{said}. Give its true size with `sagekin model use SPEC --context N`."
            )
        if what.endswith(("401", "403")):
            return RefusedError(f"{said}. Put its key in SAGEKIN_API_KEY.")
        return RefusedError(f"{said}. {self._advice}")

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text
