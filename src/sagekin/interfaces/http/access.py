"""Who gets in: the checks that every request passes before a route sees it."""

import ipaddress
import os
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import Depends, Request, Security
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer, SecurityScopes
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sagekin.agent import Agent
from sagekin.background.attention.allowance import Allowance
from sagekin.background.attention.observations import MAX_PAYLOAD
from sagekin.errors import InputError
from sagekin.interfaces.http import failures
from sagekin.interfaces.http.failures import RefusedError
from sagekin.record import disk
from sagekin.record.identity.tokens import OWNER, Token, Tokens

TOKEN = "token"
MAX_BODY = 16_000_000
MAX_UPLOADS = {"/api/uploads": 2_000_000_000, "/api/attachments": 50_000_000}
"""The routes that take files, with the bytes that a request to each may have."""
TICKET_SECONDS = 600
PER_SECOND, BURST = 500, 1000
"""Requests with one token."""
PARSE_ERROR = -32700
_GUARDED = ("/api/", "/v1/", "/a2a", "/hooks/")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def token_of(home: Path) -> tuple[str, str]:
    """The owner's token, and where the owner finds it."""
    if given := os.environ.get("SAGEKIN_TOKEN", "").strip():
        return given, "SAGEKIN_TOKEN"
    file = home / TOKEN
    if not (file.exists() and file.read_text().strip()):
        disk.write_whole(file, secrets.token_urlsafe(32).encode())
    return file.read_text().strip(), str(file)


def origin_in(text: str) -> str:
    """As a browser spells it, from an address as people paste it."""
    if not (found := re.fullmatch(r"([a-z][\w+.-]*://[\w.:\[\]-]+)(?:/.*)?", text.strip().lower())):
        raise InputError(f"{text[:100]!r} is not one origin, such as app://obsidian.md.")
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", found[1])


class Tickets:
    """Each stands for a token in one request.

    A link that opens the page holds one, since others can see what a browser was started with.
    """

    def __init__(self) -> None:
        self._issued: dict[str, tuple[str, float]] = {}

    def issue(self, secret: str) -> str:
        now = time.monotonic()
        self._issued = {each: held for each, held in self._issued.items() if held[1] > now}
        self._issued[ticket := secrets.token_urlsafe(32)] = secret, now + TICKET_SECONDS
        return ticket

    def redeemed(self, given: str) -> str:
        """What is no ticket is given back."""
        secret, until = self._issued.pop(given, ("", 0))
        return secret if until > time.monotonic() else given


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        tokens: Tokens,
        owners: str,
        names: Collection[str],
        origins: Collection[str],
    ) -> None:
        """`owners` is the owner's token. `names` are those that we answer to, beside localhost."""
        self._app = app
        self._tokens = tokens
        self._owners = owners.encode()
        self._origins = origins
        self._names = {"localhost", *(name.lower() for name in names)}
        self._rates = defaultdict[Token, Allowance](lambda: Allowance(PER_SECOND, BURST))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        request, unread = Request(scope, receive), list[Message]()
        try:
            self._check_site(request)
            if scope["path"].startswith(_GUARDED):
                request.state.token = await self._bearer(request)
                if most := MAX_UPLOADS.get(scope["path"]):
                    _check_length(request, most)
                else:
                    unread.append({"type": "http.request", "body": await _body(request)})
        except ClientDisconnect:
            return None
        except Exception as error:
            return await failures.response(request, error)(scope, receive, send_with_policy)
        return await self._app(scope, receive_again, send_with_policy)

    def _check_site(self, request: Request) -> None:
        """Another site's page can reach this port, even under a name that it points here."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        name = re.sub(r":\d+$", "", host).strip("[]")
        if name not in self._names and not _is_address(name):
            advice = "If that name is yours, give it to `serve --allow-host`."
            raise RefusedError(403, f"This server is not {name[:100]!r}. {advice}")
        if origin not in {None, *self._origins} and str(origin).lower().partition("://")[2] != host:
            advice = f"If {str(origin)[:100]!r} is yours, give it to `serve --allow-origin`."
            raise RefusedError(403, f"Pages from other sites may not use this server. {advice}")

    async def _bearer(self, request: Request) -> Token:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise RefusedError(401, "Send a token, as `Authorization: Bearer TOKEN`.")
        token: Token | None = Token(OWNER, (OWNER,))
        secret = request.state.secret = request.app.state.tickets.redeemed(secret.strip())
        if not secrets.compare_digest(secret.encode(), self._owners):
            token = await run_in_threadpool(self._tokens.find, secret)
        if not token:
            message = "That token is wrong or revoked. `sagekin token add` makes one."
            raise RefusedError(401, message, "invalid_api_key")
        if not self._rates[token].take(time.monotonic()):
            raise RefusedError(429, f"A token may make {PER_SECOND} requests a second.")
        return token


def _is_address(name: str) -> bool:
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _check_length(request: Request, most: int) -> None:
    if "transfer-encoding" in request.headers:
        raise RefusedError(411, "An upload must state its Content-Length.")
    if int(request.headers.get("content-length") or 0) > most:
        raise RefusedError(413, f"That is larger than the limit of {most // 10**6:,} MB.")


async def _body(request: Request) -> bytes:
    is_hook, body = request.scope["path"].startswith("/hooks/"), bytearray()
    most, declared = MAX_PAYLOAD if is_hook else MAX_BODY, request.headers.get("content-length")
    too_large = RefusedError(413, f"A request has at most {most:,} bytes.")
    if int(declared or 0) > most:
        raise too_large
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise too_large
    if body and not is_hook:
        try:  # This parser is stricter than the routes' own, which admits half a character.
            msgspec.json.decode(body)
        except (ValueError, RecursionError) as error:
            message = f"The body is not JSON in UTF-8: {str(error)[:200]}."
            raise RefusedError(400, message, PARSE_ERROR) from None
        # It is JSON whatever its label, and `curl -d` labels it a form.
        others = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        request.scope["headers"] = [*others, (b"content-type", b"application/json")]
    return bytes(body)


async def _check_scope(
    request: Request, needed: SecurityScopes, _: Annotated[object, Depends(HTTPBearer())]
) -> Token:
    token: Token = request.state.token
    if not all(map(token.covers, needed.scopes)):
        has = ", ".join(token.scopes)
        raise RefusedError(403, f"That takes the scope {needed.scope_str}. This token has {has}.")
    return token


def needs(scope: str) -> Any:
    return Security(_check_scope, scopes=[scope])


async def _visitor(request: Request) -> Token:
    token: Token = request.state.token
    if not (token.covers("chat") or token.covers("read")):
        has = ", ".join(token.scopes)
        raise RefusedError(403, f"That takes the scope chat or read. This token has {has}.")
    return token


Visitor = Annotated[Token, Depends(_visitor)]
"""For a route that either scope opens. Its `openapi_extra` is CHAT_OR_READ."""
CHAT_OR_READ: dict[str, Any] = {"security": [{"HTTPBearer": ["chat"]}, {"HTTPBearer": ["read"]}]}


async def _agent(request: Request) -> Agent:
    agent: Agent = request.app.state.agent
    return agent


TheAgent = Annotated[Agent, Depends(_agent)]
