"""JSON files of any size, one value at a time."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import msgspec

from sagekin.errors import InputError
from sagekin.memory.importers.protocol import HEAD_BYTES, MAX_LINE, Skipped, Source

MAX_ITEM = 200_000_000
"""Characters in one item of an array, such as a whole conversation."""
MAX_DEPTH = 1000
_BRACKET = re.compile(r"[][{}]")
_HIGH, _LOW = r"\\u[dD][89abAB]\w\w", r"\\u[dD][c-fC-F]\w\w"
_LENIENT = re.compile(
    rf'(?P<kept>\\[\\"]|{_HIGH}{_LOW})|{_HIGH}|{_LOW}|(?P<key>": ?)(?:NaN|-?Infinity)\b'
)
_UNFINISHED = re.compile(rf"(?:{_HIGH})?\\+(?:u\w{{0,3}})?$|{_HIGH}$")
_COMMA_AT_THE_END = re.compile(r"\}\s*,\s*\]\s*$")


def opening(source: Source) -> bytes:
    return source.start.lstrip().encode()


def is_array(source: Source) -> bool:
    return re.match(rb"\[\s*[{\]]", opening(source)) is not None


def first_row(source: Source) -> dict[str, Any]:
    """The first line, if that is an object by itself."""
    try:
        return msgspec.json.decode(opening(source).partition(b"\n")[0], type=dict[str, Any])
    except (ValueError, RecursionError):
        return {}


def json_lines(source: Source) -> Iterator[tuple[int, dict[str, Any] | Skipped]]:
    for number, line in enumerate(source.whole_lines(), 1):
        if line is None:
            yield number, source.skip(str(number), f"over the limit of {MAX_LINE:,} characters")
        elif line.strip():
            try:
                yield number, msgspec.json.decode(line, type=dict[str, Any])
            except RecursionError:
                yield number, source.skip(str(number), "it is nested too deeply")
            except msgspec.DecodeError as error:
                yield number, source.skip(str(number), f"not a JSON object ({error})")


def json_items(source: Source, under: str = "") -> Iterator[Any]:
    """The items of a top-level array, or the objects that stand there without one.

    `under` is the dotted path to an array further in, such as `chats.list`.
    """
    prefix = f"{under}.item" if under else "item" * opening(source).startswith(b"[")
    return json_values(source, prefix)


def json_values(source: Source, prefix: str) -> Iterator[Any]:
    """Whatever stands at a dotted path, in which `item` is each item of an array."""
    import ijson

    items, line, unread, last = ijson.sendable_list(), 1, 0, ""
    parser = ijson.items_coro(items, prefix, use_float=True, multiple_values=True)
    pieces, nesting = _pieces(source), _Nesting()
    try:
        for piece in pieces:
            last, unread = last[-HEAD_BYTES:] + piece, unread + len(piece)
            if unread > MAX_ITEM:
                raise InputError(
                    f"the item on line {line} is over the limit of {MAX_ITEM:,} characters"
                )
            if nesting.is_too_deep_after(piece):
                raise InputError(f"the item on line {line} is nested too deeply")
            parser.send(piece.encode())
            line, unread = line + piece.endswith("\n"), 0 if items else unread
            yield from items
            items.clear()
    except (ijson.JSONError, UnicodeError) as error:
        yield from items
        if _COMMA_AT_THE_END.search(last) and not any(map(str.strip, pieces)):
            return
        cause = str(error).removeprefix("b'").partition("\n")[0].partition("\\n")[0]
        raise InputError(f"the JSON is damaged at line {line} ({cause})") from None
    try:
        parser.close()
    except ijson.JSONError:
        raise InputError(f"the JSON is damaged or cut short at line {line}") from None
    yield from items


class _Nesting:
    """The parser has no limit of its own, and takes memory by the square of the depth."""

    def __init__(self) -> None:
        self._depth = self._quotes = 0

    def is_too_deep_after(self, piece: str) -> bool:
        parts = piece.replace("\\\\", "").replace('\\"', "").split('"')
        marks = _BRACKET.findall("".join(parts[self._quotes % 2 :: 2]))
        depths = list(accumulate((1 if m in "[{" else -1 for m in marks), initial=self._depth))
        self._depth, self._quotes = depths[-1], self._quotes + len(parts) - 1
        return max(depths) > MAX_DEPTH


def _pieces(source: Source) -> Iterator[str]:
    """A line or a part of one, less what Python writes and a strict parser refuses."""
    with source.text() as file:
        held, size = "", MAX_DEPTH
        while more := file.readline(size):
            # The parser goes over an unfinished string again with each piece.
            text, size = held + more, min(2 * size, MAX_ITEM if '"' not in more else HEAD_BYTES)
            unfinished = None if text.endswith("\n") else _UNFINISHED.search(text, len(text) - 64)
            at = unfinished.start() if unfinished else len(text)
            held = text[at:]
            yield from filter(None, [_LENIENT.sub(_strictly, text[:at])])
        yield from filter(None, [held])


def _strictly(found: re.Match[str]) -> str:
    return found["kept"] or (f"{found['key']}null" if found["key"] else "?")
