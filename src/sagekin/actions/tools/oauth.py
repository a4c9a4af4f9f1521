"""Signing in to an MCP server. The SDK runs OAuth, and what it must remember goes in the vault."""

import json
import re
import time
from typing import TYPE_CHECKING

from sagekin.record.identity.vault import Scope, Vault

if TYPE_CHECKING:
    from mcp.client.oauth import Challenge, StoreKey, UserAuth

_REDIRECT = "http://127.0.0.1:8766/{issuer_hash}/callback"
"""For an app that the owner registers, whose port cannot be picked afresh each time."""
_CREDENTIAL = re.compile(r'"(?:(?:access|refresh|id)_token|client_secret)":\s*"([^"]+)"')
_Entries = dict[str, tuple[str, float | None]]
"""Each value, and when it expires."""


class Login:
    """One server's tokens, as one secret that no tool is lent. It is the SDK's `OAuthStore`."""

    def __init__(
        self, vault: Vault, server: str, client_id: str = "", client_secret: str = ""
    ) -> None:
        """Without a `client_id`, the SDK registers one with the server."""
        self._client_id, self._client_secret = client_id, client_secret
        self._vault = vault
        self._secret = f"OAUTH_{server.replace('-', '__')}"
        self._user = f"oauth:{server}"

    def auth(self, url: str) -> "UserAuth":
        """It renews tokens, but never opens a browser: a task may run while the owner is away."""
        from mcp.client.oauth import OAuthApp, RegisteredClient, ServerSettings

        settings = {}
        if self._client_id and (issuer := self._value(f"issuer {url}")):
            client = RegisteredClient(
                issuer=issuer, client_id=self._client_id, client_secret=self._client_secret or None
            )
            settings[url] = ServerSettings(client=client, redirect_uri=_REDIRECT)
        return OAuthApp("sagekin", store=self, server_settings=settings).auth(url, user_id="owner")

    def note_refusal(self, url: str, challenge: "Challenge | None") -> None:
        """A server may list its tools to anyone, and name the scopes for one only at its call."""
        self._put(f"refusal {url}", challenge.model_dump_json() if challenge else "null")

    def is_wanted(self, url: str) -> bool:
        return bool(self._value(f"refusal {url}"))

    def sign_in(self, url: str) -> None:
        """Print the address to sign in at, open it, and wait for the browser to come back."""
        import anyio
        from mcp.client.oauth import Challenge, authorize_in_browser

        noted = json.loads(self._value(f"refusal {url}") or "null")
        self._put(f"refusal {url}", None)
        if self._client_id and not self._value(f"issuer {url}"):
            # It is pinned, or the server could later have the app's secret sent elsewhere.
            found = anyio.run(self.auth(url).discover)
            self._put(f"issuer {url}", found.authorization_server.issuer)
        anyio.run(authorize_in_browser, self.auth(url), noted and Challenge.model_validate(noted))

    def forget(self) -> None:
        if self._secret in self._vault.scopes():
            self._vault.drop(self._secret)

    async def get(self, key: "StoreKey", /) -> str | None:
        return self._value(str(key))

    async def compare_and_set(
        self, key: "StoreKey", expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        held = self._held()
        is_expected = _parsed(held).get(str(key), (None,))[0] == expected
        return is_expected and self._swap(held, str(key), value, ttl)

    def _put(self, key: str, value: str | None) -> None:
        while not self._swap(self._held(), key, value):
            pass

    def _swap(self, held: str, key: str, value: str | None, ttl: int | None = None) -> bool:
        entries = {name: entry for name, entry in _parsed(held).items() if name != key}
        if value is not None:
            entries[key] = value, None if ttl is None else time.time() + ttl
        # The vault hides each line of a secret by itself, in case the server echoes a token.
        tokens = [token for text, _ in entries.values() for token in _CREDENTIAL.findall(text)]
        text = "\n".join([json.dumps(entries), *tokens]) if entries else ""
        return self._vault.swap(self._secret, held, text, Scope((self._user,)))

    def _held(self) -> str:
        return self._vault.lent_to([self._user], []).get(self._secret, "")

    def _value(self, key: str) -> str | None:
        return _parsed(self._held()).get(key, (None,))[0]


def redirect_for(issuer: str) -> str:
    from mcp.client.oauth import issuer_hash

    return _REDIRECT.format(issuer_hash=issuer_hash(issuer))


def _parsed(held: str) -> _Entries:
    entries: _Entries = json.loads(held.partition("\n")[0] or "{}")
    return {
        key: (text, end) for key, (text, end) in entries.items() if not end or time.time() < end
    }
