"""What a sensor reports, and the reading of a device's payload into that."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import msgspec

from sagekin.errors import InputError
from sagekin.language.numbers import MAX_MAGNITUDE, number_in

MAX_PAYLOAD = 65_536
MAX_SOURCE = 200
MAX_FIELDS, MAX_DEPTH = 64, 4
"""Of a JSON payload. The rest is not looked at."""
_STATE = re.compile(r"\S{1,24}")


@dataclass(frozen=True)
class Observation:
    """A number, a one-word state or a text, from a `source` such as `mqtt:cellar/temperature`."""

    source: str
    value: float | str
    harmless: bool = False
    """The sensor knows that this value is no news, however unusual. It never wakes the model."""
    about: int | None = None
    """The record that it tells of, with which it is forgotten."""

    def __post_init__(self) -> None:
        # A plugin may hand over numpy's own strings and numbers, which the record cannot hold.
        plain = str if isinstance(self.value, str) else float
        vars(self).update(source=str(self.source), value=plain(self.value))
        if not (0 < len(self.source) <= MAX_SOURCE and self.source.isprintable()):
            raise InputError(f"A source's name is 1 to {MAX_SOURCE} printable characters.")
        if not isinstance(self.value, str):
            if not abs(self.value) < MAX_MAGNITUDE:
                raise InputError(f"A reading must be a finite number below {MAX_MAGNITUDE:g}.")
        elif not self.value.strip() or len(self.value) > MAX_PAYLOAD:
            raise InputError(f"A message has 1 to {MAX_PAYLOAD:,} characters.")

    @property
    def is_text(self) -> bool:
        return isinstance(self.value, str) and not _STATE.fullmatch(self.value)

    def __str__(self) -> str:
        return self.value if isinstance(self.value, str) else figure(self.value)


def sensor_of(source: str) -> str:
    return source.partition(":")[0]


def figure(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def shape(text: str) -> str:
    """What repeats of a message have in common: all but its numbers and ids."""
    return re.sub(r"\b[a-f]*\d[\da-f]*\b|\d+", "0", " ".join(text.lower().split()))


def from_payload(source: str, payload: bytes) -> list[Observation]:
    """Each field of a JSON object is a source of its own, as in `mqtt:plug/power`."""
    if len(payload) > MAX_PAYLOAD:
        raise InputError(f"A payload has at most {MAX_PAYLOAD:,} bytes.")
    try:
        text = payload.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("The payload is not UTF-8 text.") from None
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        value = text
    return list(islice(_fields(source, value, MAX_DEPTH), MAX_FIELDS))


def _fields(source: str, value: object, depth: int) -> Iterator[Observation]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _fields(f"{source}/{key}", item, depth - 1) if depth else ()
    elif isinstance(value, bool):
        yield Observation(source, str(value).lower())
    elif isinstance(value, int | float):
        yield Observation(source, float(value) if abs(value) < MAX_MAGNITUDE else math.inf)
    elif isinstance(value, str) and (text := value.strip()):
        number = number_in(text)
        yield Observation(source, text if number is None else number)
