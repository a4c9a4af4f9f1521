"""vCard files: a row for each person."""

import re
from collections.abc import Iterator
from typing import Any

from sagekin.memory.importers.prose import MAX_PARAGRAPH
from sagekin.memory.importers.protocol import Entry, Skipped, Source

MAX_BYTES = 200_000_000
_NAMES = {"nickname": "nickname", "tel": "phone", "email": "email", "adr": "address"}
_NAMES |= {"bday": "birthday", "anniversary": "anniversary", "org": "organisation"}
_NAMES |= {"title": "job", "url": "website", "categories": "groups", "note": "note"}
_NAMES |= {"x-anniversary": "anniversary", "x-ms-anniversary": "anniversary"}
_NAMES |= {"x-spouse": "spouse", "x-ms-spouse": "spouse", "related": "related"}
_LABELLED = {"x-abdate": "date", "x-abrelatednames": "related"}
"""Apple and Google say what these are in another line of the same group."""
_CARD = re.compile(r"^(?=BEGIN:VCARD)", re.I | re.M)
_UNREAD = re.compile(r"^(?:PHOTO|LOGO|SOUND|PROFILE)[;:].*\n(?:[ \t].*\n|\n)*", re.I | re.M)


class Contacts:
    name = "contacts"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        is_one = source.start.lstrip()[:11].upper() == "BEGIN:VCARD"
        return (is_one or source.suffix == ".vcf") and source.check_size(MAX_BYTES)

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        import vobject

        cards = filter(str.strip, _CARD.split(source.content_lines(MAX_BYTES)))
        for number, text in enumerate(cards, 1):
            try:
                card = vobject.readOne(_UNREAD.sub("", text), allowQP=True, ignoreUnreadable=True)
                fields = tuple(_fields(card.contents))
            except Exception as error:  # It raises many kinds at a damaged card.
                yield source.skip(f"contact {number}", f"it is malformed ({str(error)[:200]})")
                continue
            if fields:
                said = "; ".join(f"{name}: {value}" for name, value in fields)
                yield Entry(said, title="contacts", line=number, fields=fields, is_row=True)


def _fields(lines: dict[str, list[Any]]) -> Iterator[tuple[str, str]]:
    names = [_text(line.value) for key in ("fn", "n") for line in lines.get(key, ())]
    yield from [("name", name) for name in names if name][:1]
    labels = {e.group: _text(e.value).strip("_$!<>").lower() for e in lines.get("x-ablabel", ())}
    for key, usual in (_NAMES | _LABELLED).items():
        for line in lines.get(key, ()):
            name = (key in _LABELLED and labels.get(line.group)) or usual
            value = _text(line.value).removeprefix("tel:").replace("\\:", ":")
            if usual in {"birthday", "anniversary", "date"}:
                value = re.sub(r"^(\d{4})(\d\d)(\d\d)", r"\1-\2-\3", value)
                value = re.sub(r"^(?:1604-|--)(\d\d)-?(\d\d)", r"month \1, day \2", value)
            yield from [(name, value)] * bool(value)


def _text(value: object) -> str:
    parts = value if isinstance(value, list) else str(value).split("\n")
    return ", ".join(filter(None, (" ".join(str(e).split()).strip(" ,") for e in parts)))[
        :MAX_PARAGRAPH
    ]
