"""What every HTTP client here needs: the owner's proxy, and patience with a server that is busy."""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import httpx

PAUSES = (1.0, 2.0, 4.0)
LONGEST_PAUSE = 60
"""A server that asks for a longer one is not waited for."""
_PASSING = {408, 429, 500, 502, 503, 504, 529}


def client(**options: Any) -> "httpx.Client":
    """A proxy that cannot be used raises `httpx.ProxyError`, as one that fails would."""
    import httpx

    try:
        return httpx.Client(**options)
    except (ValueError, httpx.InvalidURL):  # Its own message would show the proxy's password.
        raise httpx.ProxyError(
            "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY must begin with http://, https:// or socks5://"
        ) from None


def pause_after(response: "httpx.Response", tries: int) -> float | None:
    """The seconds to wait before another try. None if there should be none."""
    if response.status_code not in _PASSING or tries > len(PAUSES):
        return None
    pause = asked_pause(response)
    return PAUSES[tries - 1] if pause is None else pause if pause <= LONGEST_PAUSE else None


def asked_pause(response: "httpx.Response") -> float | None:
    asked = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(asked))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds())
    return None
