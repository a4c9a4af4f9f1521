"""The HTTP server, and the webhook through which other programs report to the agent."""

import os
import secrets
import socket
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from sagekin import disk
from sagekin.attention.observations import MAX_PAYLOAD, from_payload
from sagekin.errors import InputError, SagekinError
from sagekin.life.living import Life

HOST = "127.0.0.1"
TOKEN = "token"
MAX_CONNECTIONS = 200


def token_of(home: Path) -> tuple[str, str]:
    """The token, and where the owner finds it."""
    if given := os.environ.get("SAGEKIN_TOKEN", "").strip():
        return given, "SAGEKIN_TOKEN"
    file = home / TOKEN
    if not (file.exists() and file.read_text().strip()):
        disk.write_whole(file, secrets.token_urlsafe(32).encode())
    return file.read_text().strip(), str(file)


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise SagekinError(f"Cannot use port {port} ({reason}). Choose one with --port.") from None


def application(life: Life, token: str) -> Starlette:
    async def hook(request: Request) -> JSONResponse:
        scheme, _, shown = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(shown.encode(), token.encode()):
            return _refusal(401, "Send the token, as `Authorization: Bearer TOKEN`.")
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_PAYLOAD:
                return _refusal(413, f"A payload has at most {MAX_PAYLOAD:,} bytes.")
        try:
            observations = from_payload(f"hook:{request.path_params['name']}", body)
        except InputError as error:
            return _refusal(400, str(error))
        if not observations:
            return _refusal(400, "The body is empty. Send a number, a text or a JSON object.")
        if not (accepted := sum(map(life.offer, observations))):
            return _refusal(429, "That source sends too fast. Try again in a second.")
        return JSONResponse({"accepted": accepted}, 202)

    return Starlette(routes=[Route("/hooks/{name:path}", hook, methods=["POST"])])


def _refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)


def run(app: Starlette, listening: socket.socket) -> None:
    """Until a signal ends it."""
    config = uvicorn.Config(
        app,
        log_level="critical",
        lifespan="off",
        ws="none",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([listening])
