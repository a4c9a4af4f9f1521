"""The `fetch` tool. A redirect to another server is another act, for the law to rule on."""

import re
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from sagekin import network
from sagekin.actions.tools.protocol import (
    Args,
    Call,
    Effect,
    Place,
    Result,
    Target,
    ToolError,
    takes,
)
from sagekin.errors import InputError

if TYPE_CHECKING:
    import httpx

SECONDS = 30
MAX_BYTES = 4_000_000
MAX_REDIRECTS = 5


def address(url: str) -> "httpx.URL":
    """The one parser for both the law and the request, so that they cannot disagree."""
    import httpx

    try:
        parsed = httpx.URL(url.strip() if "://" in url else f"https://{url.strip()}")
        named = re.fullmatch(rb"[\w.:-]+", parsed.raw_host)
        if parsed.scheme in {"http", "https"} and named and (parsed.port or 0) < 1 << 16:
            return parsed
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise InputError(f"{url[:200]!r} is not a web address such as https://example.org/page.")


def server_of(url: "httpx.URL") -> tuple[str, int]:
    host = url.raw_host.decode().lower().rstrip(".")
    return host, url.port or (443 if url.scheme == "https" else 80)


class Fetch:
    name = "fetch"
    description = "Get a web page."
    parameters = takes(
        "url", headers={"type": "object", "additionalProperties": {"type": "string"}}
    )
    effect: Effect = "outward"

    def __init__(self, page_text: Callable[[str], str]) -> None:
        """`page_text` takes the markup out of HTML."""
        self._page_text = page_text

    def targets(self, args: Args, place: Place) -> Sequence[Target]:
        host, port = server_of(address(args["url"]))
        return [Target("outward", host=host, port=port)]

    def run(self, args: Args, place: Place) -> Result:
        import httpx

        url, deadline = address(args["url"]), time.monotonic() + SECONDS
        headers = {"User-Agent": "sagekin"} | args.get("headers", {})
        if "host" in map(str.lower, headers):
            raise ToolError("The host is the one in the address. Leave that header out.")
        # A small compressed body could otherwise unpack to any size.
        headers["Accept-Encoding"] = "identity"
        try:
            with network.client(headers=headers, timeout=SECONDS) as client:
                for _ in range(MAX_REDIRECTS):
                    with client.stream("GET", url) as response:
                        if not response.next_request:
                            return self._read(response, deadline)
                        onward = address(str(response.next_request.url))
                    if server_of(onward) != server_of(url):
                        if place.holds_secret(str(onward)):
                            raise ToolError("It redirects a secret to another server.")
                        return Result(
                            f"It redirects to {onward}", then=Call("fetch", {"url": str(onward)})
                        )
                    url = onward
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise ToolError(f"Cannot fetch from {url.host}: {error or 'timed out'}.") from None
        raise ToolError(f"It redirects more than {MAX_REDIRECTS} times.")

    def _read(self, response: "httpx.Response", deadline: float) -> Result:
        body = bytearray()
        for chunk in response.iter_raw():
            body += chunk
            if len(body) > MAX_BYTES or time.monotonic() > deadline:
                raise ToolError(f"The page is over {MAX_BYTES // 10**6} MB or {SECONDS} s long.")
        kind = response.headers.get("Content-Type", "")
        if b"\0" in body:
            raise ToolError(f"The page is not text ({kind}).")
        text = body.decode(response.encoding or "utf-8", "replace")
        text = self._page_text(text) if "html" in kind else text
        if not response.is_success:
            return Result(f"The server answered {response.status_code}. {text}", failed=True)
        return Result(text)
