"""Receiving files as a form, into scratch space that goes when the request ends."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

from fastapi import Request
from starlette.datastructures import UploadFile

from sagekin.errors import InputError
from sagekin.record import disk

if TYPE_CHECKING:
    from sagekin.memory.uploads import Upload

MAX_FILES = 500
_FIELDS = {
    "file": {"type": "array", "items": {"type": "string", "format": "binary"}},
    "modified": {
        "type": "array",
        "items": {"type": "integer"},
        "description": "For each file, in milliseconds since 1970. The default is now.",
    },
}
FORM: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {"type": "object", "properties": _FIELDS, "required": ["file"]}
            }
        },
    }
}
"""For `/openapi.json`. As a route's parameter, a form would be read before the scope is checked."""


@asynccontextmanager
async def received(request: Request) -> AsyncIterator[list["Upload"]]:
    from sagekin.memory.uploads import Upload

    with disk.explained():
        form = await request.form(max_files=MAX_FILES, max_fields=MAX_FILES, max_part_size=100)
    try:
        files = [each for each in form.getlist("file") if isinstance(each, UploadFile)]
        if not files:
            raise InputError("Send each file as the field `file` of a multipart form.")
        times = map(_time, chain(form.getlist("modified"), repeat(None)))
        yield [Upload(f.filename or "", at, f.file) for f, at in zip(files, times, strict=False)]
    finally:
        await form.close()


def _time(given: object) -> datetime:
    try:
        at = datetime.fromtimestamp(int(str(given)) / 1000, UTC) if given else datetime.now(UTC)
        return at.astimezone()
    except (ValueError, OverflowError, OSError):
        raise InputError("`modified` is a time in milliseconds since 1970.") from None
