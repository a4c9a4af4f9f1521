"""Mail, as single messages or an mbox. What a reply only quotes is left out."""

import binascii
import email
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from email.utils import getaddresses, parsedate_to_datetime
from itertools import chain
from typing import cast

from sagekin.errors import InputError
from sagekin.language.excerpts import pieces
from sagekin.memory.importers.decoding import checked, decoded
from sagekin.memory.importers.pages import Page
from sagekin.memory.importers.prose import MAX_PARAGRAPH
from sagekin.memory.importers.protocol import HEAD_BYTES, Entry, Skipped, Source

MAX_MESSAGE_BYTES, MAX_HEADER, RECIPIENTS_NAMED = 100_000_000, 4000, 3
ENCLOSED, _CODING = "message/rfc822", "Content-Transfer-Encoding"
_SEPARATOR = re.compile(rb"From (?=.*\d{4})\S* +.*\d\d?:\d\d.*\s*|From \s*")
_HEADERS = re.compile(rb"(?:[!-9;-~]{1,80}:.*\n(?:[ \t].*\n)*){2,}")
_ID = re.compile(r"<[^<>\s]{1,300}>")
_PREFIX = re.compile(r"^(?:(?:re|aw|sv|antw|rif|odp)(?:\[\d+\])?: *)+", re.I)
_FORWARDED = re.compile(r"(?:fwd?|wg|tr|rv|enc):", re.I)
_QUOTED = re.compile(r"^(?:>.*(?:\n|\Z))+", re.M)
_WRAPPED_ADDRESS = re.compile(r"(<[^<>\s]{1,200})\n(?=>)")
"""Gmail may wrap a line before the bracket that closes one, which then looks like a quotation."""
_DAY = re.compile(r"\b(?:19|20)\d\d(?!\d)|\d[./-]\d\d?[./-]\d")
_CLOCK, _ADDRESS = re.compile(r"\d:\d\d"), re.compile(r"\w@\w")
_WROTE = re.compile(r"wrote|schrieb|écrit|escribió|escreveu|scritto|schreef|skrev|napisał|пишет")
_LABELLED = re.compile(
    r"^(?: ?[-_]{4,}.*\n\s?)?((?: ?\*?[\w ]{1,16}[:\uff1a].*\n(?:<.*\n)?){3,})", re.M
)
_FROM = re.compile(
    r"^ ?\*?(?:from|von|de|da|van|från|fra|od|от|发件人|差出人) ?[:\uff1a]", re.I | re.M
)
_SENT = re.compile(
    r"^ ?\*?(?:sent|subject|gesendet|betreff|envoyé|objet|enviad[oa]|asunto|assunto|inviato|oggetto"
    r"|verzonden|skickat|sendt|wysłano|отправлено|发送时间|送信日時)\b",
    re.I | re.M,
)
_FORWARD_BELOW = re.compile(r"forwarded message\W*\Z", re.I)
_QUOTED_IN_HTML = "blockquote, .gmail_quote, .moz-cite-prefix, .yahoo_quoted"
_TRASHED = re.compile(r"[:;!]2,[A-Z]*T[A-Za-z]*$")
"""A Maildir keeps a mail's flags at the end of its file's name."""
_EXPUNGED = re.compile(r"[0-9a-f]{3}[89a-f]", re.I)
"""Thunderbird sets this bit, and leaves a deleted mail in the file until it compacts that."""
_SOFT_BREAK = re.compile(rb"=[ \t]*+(?:\r\n?|\n)")
_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]++\?[bq]\?[ -~]*?\?=(?:\s++(?==\?))?)++", re.I)
_WIDER = {"ascii": "", "iso8859-1": "cp1252", "gb2312": "gb18030"}
_WIDER |= {"euc_kr": "cp949", "shift_jis": "cp932"}
"""Mail programs name the old standard, and write letters that only its successor has."""


class Mail:
    name = "mail"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        """A Maildir's files have no suffix to go by."""
        head = source.head.removeprefix(b"\xef\xbb\xbf")
        if _SEPARATOR.fullmatch(head.partition(b"\n")[0]):
            return bool(_HEADERS.match(head.partition(b"\n")[2])) or source.suffix == ".mbox"
        if source.suffix in {".md", ".markdown"} or not (headers := _HEADERS.match(head)):
            return source.suffix in {".eml", ".mbox"}
        is_filed = source.suffix == ".eml" or source.path.parent.name in {"cur", "new"}
        return is_filed or all(
            re.search(rb"^%s:" % name, headers[0], re.I | re.M) for name in (b"From", b"Message-ID")
        )

    def read(self, source: Source) -> Iterator[Entry | Skipped | Source]:
        for number, data in enumerate(_messages(source), 1):
            try:
                yield from list(_read(source, data))
            except (InputError, MessageError, RecursionError, ValueError) as error:
                yield source.skip(f"message {number}", error)


def _messages(source: Source) -> Iterator[bytes]:
    """The standard library's mbox needs a path, which a file inside a zip lacks."""
    with source.open() as file:
        first = file.readline(HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
        is_a_box = bool(_SEPARATOR.fullmatch(first))
        data = bytearray(b"" if is_a_box else first)
        for line in iter(lambda: file.readline(HEAD_BYTES), b""):
            if is_a_box and line.startswith(b"From ") and _SEPARATOR.fullmatch(line):
                yield bytes(data)
                data.clear()
            elif len(data) <= MAX_MESSAGE_BYTES:
                data += line[1:] if is_a_box and line.startswith(b">From ") else line
        yield bytes(data)


def _read(source: Source, data: bytes) -> Iterator[Entry | Source]:
    if len(data) > MAX_MESSAGE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_MESSAGE_BYTES // 10**6} MB")
    message = email.message_from_bytes(data)
    if not any(name in message for name in ("From", "Date", "Subject")):
        raise InputError("it is broken, with no sender, date or subject")
    if _is_thrown_away(source, message):
        return
    subject, senders = _header(message, "Subject"), _people(message, "From")
    # A comma that should have been in quotes makes a sender of the surname.
    name, address = max(senders, key=lambda each: "@" in each[1], default=("", ""))
    ids = _ID.findall(" ".join(_header(message, n) for n in ("References", "In-Reply-To")))
    own = next(iter(_ID.findall(_header(message, "Message-ID"))), None)
    is_a_reply = bool(ids or _PREFIX.match(subject)) and not _FORWARDED.match(subject)
    thread = f"mail:{next(iter(ids), own) or _PREFIX.sub('', subject)}"
    sender, time = name or address or "unknown sender", _time(source, message)
    to = ", ".join(n or a for n, a in _people(message, "To")[:RECIPIENTS_NAMED])
    heading = f"Mail from {address or sender}{f' to {to}' * bool(to)}: {subject}".strip()
    bodies, attached = list[str](), list[Source]()
    for part in _parts(message):
        content, file = _content(part), _unfolded(part.get_filename() or "")
        if part.get_content_type() == ENCLOSED:
            attached.append(source.holding(f"{file.removesuffix('.eml') or 'mail'}.eml", content))
        elif file or part.get_content_type() == "text/calendar":
            attached.append(source.holding(file or "invitation.ics", content))
        elif part.get_content_maintype() in {"text", "multipart"}:  # Its boundary never came.
            bodies.append(_body(part, content, is_a_reply=is_a_reply))
    whole = Entry("", "peer", sender, subject or None, time, thread, own, is_received=True)
    text = re.sub(r"\n\s*\n", "\n\n", "\n".join([heading, *filter(None, bodies)]))
    yield from (replace(whole, text=e.strip()) for e in pieces(text, MAX_PARAGRAPH) if e.strip())
    yield from attached


def _is_thrown_away(source: Source, message: Message) -> bool:
    return bool(
        {"Spam", "Trash"} & set(_header(message, "X-Gmail-Labels").split(","))
        or _EXPUNGED.fullmatch(_header(message, "X-Mozilla-Status"))
        or _TRASHED.search(source.name)
    )


def _content(part: Message) -> bytes:
    """The standard library would not undo a transfer encoding with spaces at its line ends."""
    if part.is_multipart():
        return b"".join(e.as_bytes() for e in part.get_payload() if isinstance(e, Message))
    coding = _header(part, _CODING).lower()
    del part[_CODING]
    part[_CODING] = "8bit" if coding == "quoted-printable" else coding
    content = cast(bytes, part.get_payload(decode=True))
    if coding == "quoted-printable":
        return binascii.a2b_qp(_SOFT_BREAK.sub(b"=\n", content))
    return content


def _parts(message: Message) -> Iterator[Message]:
    """Of alternatives, only the plainest that has any text, and an invitation."""
    if not message.is_multipart() or message.get_content_type() == ENCLOSED:
        yield message
        return
    inner = [each for each in message.get_payload() if isinstance(each, Message)]
    if message.get_content_subtype() == "alternative":
        filled = [each for each in inner if each.is_multipart() or str(each.get_payload()).strip()]
        inner = filled[:1] + [e for e in filled[1:] if e.get_content_type() == "text/calendar"]
        # A client may hang its attachments under the HTML.
        yield from (
            p for each in filled[1:] for p in each.walk() if p.get_filename() and each not in inner
        )
    yield from chain.from_iterable(map(_parts, inner))


def _body(part: Message, content: bytes, *, is_a_reply: bool) -> str:
    text = _text(content, part.get_content_charset()).replace("\r\n", "\n")
    if part.get_content_subtype() == "html":
        page = Page(text)
        for quotation in page.tree.css(_QUOTED_IN_HTML)[::-1] if is_a_reply else ():
            quotation.decompose()
        text = "".join(page.lines())
    elif str(part.get_param("format")).lower() == "flowed":
        joined = r"\1" if str(part.get_param("delsp")).lower() == "yes" else r"\1 "
        text = re.sub(r"^((?!>|-- $).*) \n(?!>)", joined, text, flags=re.M)
    if is_a_reply:
        text = _WRAPPED_ADDRESS.sub(r"\1", text)
        *above, rest = _QUOTED.split(_above_copied_headers(text))
        text = "".join([*map(_unattributed, above), rest])
    return text.strip()


def _above_copied_headers(text: str) -> str:
    """Outlook marks no quotation, but puts the earlier mail's headers above it.

    The sender may write lines such as "Flight: 12" too, so it takes more than their shape.
    """
    for found in _LABELLED.finditer(text):
        block = found[1]
        sender = _FROM.search(block)
        is_known = sender and (_SENT.search(block) or _ADDRESS.search(block, sender.end()))
        # In another language: an address comes first, and then when it was sent.
        is_like = _ADDRESS.search(block.partition("\n")[0]) and _DAY.search(block)
        if is_known or (is_like and _CLOCK.search(block)):
            if _FORWARD_BELOW.search(text[max(found.start(1) - 80, 0) : found.start(1)]):
                break
            # The sender's last lines may touch them. Hotmail begins with the date.
            own = sender.start() if sender and not block.startswith("Date:") else 0
            return text[: found.start(1) + own if own else found.start()]
    return text


def _unattributed(text: str) -> str:
    """Without a last line such as "On 3 May 2024, Ana wrote:", which may have been wrapped."""
    lines = text.rstrip().split("\n")
    for count in (1, 2, 3) if lines[-1].endswith((":", "\uff1a")) else ():
        said = " ".join(lines[-count:])
        if count > 1 and (count > len(lines) or lines[-count].rstrip()[-1:] in ".!?"):
            break
        day, clock, *others = (bool(e.search(said)) for e in (_DAY, _CLOCK, _ADDRESS, _WROTE))
        if (day or (clock and count == 1)) and day + clock + sum(others) >= 2:
            return "".join(f"{line}\n" for line in lines[:-count])
    return text


def _text(content: bytes, charset: str | None) -> str:
    try:
        stated = checked(charset or "ascii")
    except InputError:
        stated = "ascii"
    if content.isascii() and stated == "ascii":
        return content.decode()
    return decoded(content, _WIDER.get(stated, stated))[0]


def _raw(message: Message, name: str) -> str:
    """With any bytes that it should not have held as text."""
    value = next((v for key, v in message.raw_items() if key.lower() == name.lower()), "")
    text = str(value)[:MAX_HEADER]
    return text if text.isascii() else _text(text.encode(errors="surrogateescape"), None)


def _header(message: Message, name: str) -> str:
    return _unfolded(_raw(message, name))


def _unfolded(value: str) -> str:
    def plain(words: re.Match[str]) -> str:
        return "".join(p if isinstance(p, str) else _text(p, c) for p, c in decode_header(words[0]))

    # Given the whole header, `decode_header` would turn its other letters into escapes.
    with suppress(MessageError):
        value = _ENCODED_WORDS.sub(plain, value[:MAX_HEADER])
    return " ".join(value.split())


def _people(message: Message, name: str) -> list[tuple[str, str]]:
    """A name is decoded only once the list is split, since it may hold a comma."""
    found = getaddresses([_raw(message, name)])
    return [(_unfolded(called), address) for called, address in found if called or address]


def _time(source: Source, message: Message) -> datetime:
    for said in (_raw(message, "Date"), _raw(message, "Received").rpartition(";")[2]):
        with suppress(ValueError, OverflowError):
            time = parsedate_to_datetime(said)
            return time.replace(tzinfo=time.tzinfo or UTC).astimezone(source.settings.zone)
    return source.modified
