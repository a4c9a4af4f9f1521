"""Chats exported from WhatsApp, Telegram and Slack. No export says for sure who the owner is."""

import html
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any

from sagekin.errors import InputError
from sagekin.language.times.timestamps import AmbiguousDateError
from sagekin.memory.importers.jsons import is_array, json_items, json_values
from sagekin.memory.importers.protocol import MAX_LINE, Entry, Skipped, Source

_MALFORMED = (KeyError, TypeError, AttributeError, ValueError, InputError)
_MARKS = re.compile("[\ufeff\u200e\u200f\u202a-\u202e\u2068\u2069]")
_HALVES = dict.fromkeys(["上午", "凌晨", "清晨", "早上", "午前", "오전", "vorm."], "a")
_HALVES |= dict.fromkeys(["下午", "中午", "傍晚", "晚上", "午後", "오후", "nachm."], "p")
_HALF = "|".join(map(re.escape, _HALVES))
_STAMP = re.compile(
    r"[\u200e\ufeff]*\[?\ufeff?(?P<day>\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4})\.?,? "
    rf"(?:(?P<before>{_HALF}) ?|\w{{1,3}} )?(?P<time>\d\d?[:.]\d\d(?:[:.]\d\d)?)"
    rf"(?:\s?(?:(?P<half>[APap])\.?\s?[Mm]\.?|(?P<after>{_HALF})))?(?:\] | [-–] )"
)
_SAID = re.compile(r"([^:\n]{1,80}): (.*)", re.S)
_NO_WORDS = re.compile(r"\u200e.*|<[^<>]{1,40}>|null", re.S)
"""What stands for a picture, a call or a notice. An iPhone marks each with that character."""
_TELEGRAMS = re.compile(
    r'"messages":\s*\[\s*\{\s*"id":\s*-?\d+,\s*"type":\s*"|"(?:date_unixtime|text_entities)":'
)
SAVED, DELETED = "Saved messages", "Deleted account"
"""Telegram gives the first chat no name at all, and the second the name null."""
_SLACK_NOTICES = ("channel_", "group_", "tombstone")
_SLACK_LINK = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")


def _message(text: str, speaker: object, title: str, time: datetime, thread: str) -> Entry:
    return Entry(text.strip(), "peer", str(speaker), title, time, thread, is_received=True)


class WhatsApp:
    name = "WhatsApp chats"
    supersedes = False

    def recognises(self, source: Source) -> bool:
        """A log has such stamps too, but is not called .txt, or has no speakers."""
        if source.suffix != ".txt" or not _STAMP.match((start := _spaced(source.start)).lstrip()):
            return False
        stamps = (_STAMP.match(line) for line in start.split("\n")[:-1] or [start])
        rests = [stamp.string[stamp.end() :] for stamp in islice(filter(None, stamps), 50)]
        return 2 * sum(bool(_SAID.match(rest)) for rest in rests) >= len(rests) > 0

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        path = source.path
        title = path.parent.stem if path.stem.startswith("_chat") else path.stem
        title = re.sub(r" ?\(\d+\)$", "", title)
        for number, stamp, rest in _stamped(source):
            if not (said := _SAID.match(rest.strip())) or _NO_WORDS.fullmatch(said[2]):
                continue
            half = stamp["half"] or _HALVES.get(stamp["before"] or stamp["after"])
            half = f" {half}m" if half else ""
            try:
                time = source.time(f"{stamp['day']} {stamp['time'].replace('.', ':')}{half}")
            except AmbiguousDateError:
                raise
            except InputError as error:
                yield source.skip(str(number), error)
                continue
            speaker, text = (_MARKS.sub("", each) for each in said.groups())
            yield _message(text, speaker.strip("~ \u202f"), title, time, f"whatsapp:{title}")


def _spaced(text: str) -> str:
    return text.replace("\xa0", " ")


def _stamped(source: Source) -> Iterator[tuple[int, re.Match[str], str]]:
    """Each message with its line. One may go on for several."""
    begun, lines, size = None, list[str](), 0
    for number, line in enumerate(map(_spaced, source.lines()), 1):
        if stamp := _STAMP.match(line):
            if begun:
                yield *begun, "".join(lines)
            begun, lines, size = (number, stamp), [line[stamp.end() :]], 0
        elif (size := size + len(line)) < MAX_LINE:
            lines.append(line)
    if begun:
        yield *begun, "".join(lines)


class Telegram:
    name = "Telegram chats"
    supersedes = False

    def recognises(self, source: Source) -> bool:
        start = source.start
        is_a_chat = re.search(r'"messages":\s*\[\s*\{', start) and _TELEGRAMS.search(start)
        is_an_account = re.match(r'\s*\{\s*"about":\s*"[^"]*(?i:telegram)', start)
        return source.suffix == ".json" and bool(is_a_chat or is_an_account)

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        head = source.start.partition('"messages"')[0]
        if re.match(r'\s*\{\s*"(?:about|chats)"', head):
            for under in ("chats.list", "left_chats.list"):
                for chat in (each for each in json_items(source, under) if isinstance(each, dict)):
                    yield from self._chat(
                        source, chat.get("name", SAVED), chat.get("messages") or ()
                    )
        else:
            name = SAVED
            with suppress(InputError):  # Any damage is named after the messages before it.
                name = next(json_values(source, "name"), SAVED)
            yield from self._chat(source, name, json_items(source, "messages"))

    def _chat(self, source: Source, name: object, messages: Any) -> Iterator[Entry | Skipped]:
        title = str(name or DELETED)
        for number, message in enumerate(messages, 1):
            try:
                parts = message.get("text") or ""
                text = "".join(each if isinstance(each, str) else _linked(each) for each in parts)
                text = "\n".join(filter(None, [text, *_shared(message)]))
                if message.get("type") == "message" and text.strip():
                    time = source.time(message.get("date_unixtime") or message["date"])
                    speaker = message.get("from", title) or DELETED
                    if "forwarded_from" in message:  # The words are not the sender's.
                        text = f"Forwarded from {message['forwarded_from'] or 'someone'}: {text}"
                    yield _message(text, speaker, title, time, f"telegram:{title}")
            except _MALFORMED as error:
                yield source.skip(f"{title}, message {number}", f"it is malformed ({error!r})")


def _shared(message: Mapping[str, Any]) -> Iterator[str]:
    """A poll, a contact or a place comes with no text."""
    if poll := message.get("poll"):
        yield f"Poll: {poll['question']} {'; '.join(each['text'] for each in poll['answers'])}"
    if card := message.get("contact_information"):
        details = map(card.get, ("first_name", "last_name", "phone_number"))
        yield f"Contact: {' '.join(filter(None, details))}"
    if place := ", ".join(filter(None, map(message.get, ("place_name", "address")))):
        yield f"Place: {place}"


def _linked(part: Mapping[str, str]) -> str:
    return f"{part['text']} ({part['href']})" if part.get("href") else part["text"]


class Slack:
    """Each channel is a folder, with a file for each day."""

    name = "Slack days"
    supersedes = False

    def recognises(self, source: Source) -> bool:
        marks = r'"type":\s*"message"', r'"ts":\s*"\d+\.\d+"'
        is_json = source.suffix == ".json" and is_array(source)
        return is_json and all(re.search(mark, source.start) for mark in marks)

    def read(self, source: Source) -> Iterator[Entry | Skipped]:
        users = source.beside("../users.json") or source.beside("../org_users.json")
        names, channel = _slack_names(users), source.path.parent.name

        def shown(link: re.Match[str]) -> str:
            mark, target, label = link.groups()
            if mark == "!" and label:  # A group or a date, which is written out in full.
                return label
            if mark:
                return f"{'#' if mark == '#' else '@'}{label or names.get(target, target)}"
            return f"{label} ({target})" if label and label not in target else target

        for number, message in enumerate(json_items(source), 1):
            try:
                is_a_notice = str(message.get("subtype")).startswith(_SLACK_NOTICES)
                text = html.unescape(_SLACK_LINK.sub(shown, _slack_text(message)))
                if text.strip() and not is_a_notice:
                    bot = message.get("username") or (message.get("bot_profile") or {}).get("name")
                    user = message.get("user") or bot or "bot"
                    speaker = (message.get("user_profile") or {}).get("real_name") or names.get(
                        user, user
                    )
                    thread = f"slack:{channel}:{message.get('thread_ts', '')}"
                    yield _message(text, speaker, channel, source.time(message["ts"]), thread)
            except _MALFORMED as error:
                yield source.skip(str(number), f"it is malformed ({error!r})")


def _slack_text(message: Mapping[str, Any]) -> str:
    """A bot, or someone who shares a message, may say nothing outside of what is attached."""
    attached = (
        "\n".join(filter(None, map(each.get, ("pretext", "title", "text")))) or each.get("fallback")
        for each in message.get("attachments") or ()
    )
    return message.get("text") or "\n".join(filter(None, attached))


_known_names: dict[tuple[str, int, datetime], dict[str, str]] = {}


def _slack_names(users: Source | None) -> dict[str, str]:
    """The last list is kept, since every day of every channel needs it."""
    if not users:
        return {}
    if (names := _known_names.get(key := (users.name, users.size, users.modified))) is None:
        names = {}
        with suppress(*_MALFORMED):
            for user in json_items(users):
                names[user["id"]] = (
                    user.get("real_name")
                    or user.get("profile", {}).get("real_name")
                    or user["name"]
                )
        _known_names.clear()
        _known_names[key] = names
    return names
