"""Each failure, in the shape that the protocol of its path expects."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from sagekin.errors import DeniedError, InputError, ModelError, SagekinError

log = logging.getLogger(__name__)

_STATUSES = {InputError: 400, DeniedError: 403, ModelError: 502}
_OPENAI_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


@dataclass(frozen=True)
class Failure:
    error: str


class RefusedError(HTTPException):
    """`code` is JSON-RPC's or OpenAI's name for the failure, where it has one."""

    def __init__(self, status: int, message: str, code: int | str | None = None) -> None:
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
        super().__init__(status, message, headers.get(status))
        self.code = code


def described(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return 400, f"{'.'.join(map(str, fault['loc']))[:200]}: {fault['msg']}."
    if isinstance(error, SagekinError):
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 503)
        return status, " ".join([str(error), *getattr(error, "__notes__", [])])
    log.error("A request failed: %r", error)
    return 500, "sagekin failed by a fault of its own, which `serve` has printed."


def shaped(path: str, error: Exception) -> tuple[int, Mapping[str, object]]:
    (status, message), code = described(error), getattr(error, "code", None)
    if path.startswith("/v1/"):
        kind = _OPENAI_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
        code = code if isinstance(code, str) else None
        return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}
    if path == "/a2a":
        code = code if isinstance(code, int) else -32600 if status < 500 else -32603
        return status, {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}
    return status, {"error": message}


def response(request: Request, error: Exception) -> JSONResponse:
    if type(error) is HTTPException and error.status_code in {404, 405}:
        error = _no_route(request, error)
    status, document = shaped(request.scope["path"], error)
    # The message is in the record by now, and OpenAI's clients would send it twice more.
    once = {"X-Should-Retry": "false"} if status >= 500 else {}
    return JSONResponse(document, status, {**(getattr(error, "headers", None) or {}), **once})


def _no_route(request: Request, error: HTTPException) -> HTTPException:
    paths, asked = request.app.openapi()["paths"], request.scope["path"]

    def listed(wanted: Iterable[str]) -> str:
        return ", ".join(f"{method.upper()} {path}" for path in wanted for method in paths[path])

    near = listed(get_close_matches(asked[:100], paths, 2, 0.7))
    message = (
        f"There is no {request.method} {asked[:100]}. {f'The nearest: {near}. ' * bool(near)}"
        f"OpenAI clients have {listed(path for path in paths if path.startswith('/v1/'))}. "
        "The page is at /, and /openapi.json describes every route."
    )
    return HTTPException(error.status_code, message, error.headers)


def explain_in(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, SagekinError, Exception):
        app.add_exception_handler(kind, response)
