"""A record as a model is shown it: with its day, whose words it is, and no drifting dates."""

import re
from datetime import datetime

from sagekin.language import markup
from sagekin.language.times.periods import drifts, periods, spell
from sagekin.memory.evidence import Evidence
from sagekin.memory.facts import OWNER
from sagekin.memory.recall import Hit

_LIKE_A_RECORD = re.compile(r"\[(\s*(?:\w+day )?\d{1,2}\s+\w+\s+\d{4}[^\[\]\n]{0,80})\]")


def quoted(hit: Hit, said: str, how: str) -> Evidence:
    """`said` is its text, or the part of it that matters."""
    day = spell(datetime.fromisoformat(hit.time))
    line = " ".join(f"[{day}] {voice_of(hit)}: {markup.plain(as_read(hit, said))}".split())
    is_dialogue = bool(hit.speaker) and hit.kind == "note" and not is_the_owners_remark(hit)
    return Evidence(hit.seq, line, hit.time, how, hit.score, hit.judgement, is_dialogue=is_dialogue)


def is_the_owners_remark(hit: Hit) -> bool:
    return hit.origin == "owner" and hit.speaker in {OWNER, "user"}


def voice_of(hit: Hit) -> str:
    if hit.kind == "digest":
        return "summary of a conversation"
    if hit.origin == "owner" and hit.speaker in {None, OWNER, "user"}:
        return f"user, in {hit.title[:60]}" if hit.title and not hit.speaker else "user"
    return (hit.speaker or hit.title or "user's note")[:60]


def as_read(hit: Hit, said: str) -> str:
    """A small model repeats "yesterday" years later, so it is given the day, if that is known."""
    day = datetime.fromisoformat(hit.time).date()
    for period in reversed(periods(said, day) if hit.dated else []):
        if drifts(period, said):
            word = "on" if period.first == period.last else "in"
            said = f"{said[: period.start]}({word} {period}){said[period.end :]}"
    return said if hit.origin == "owner" else _LIKE_A_RECORD.sub(r"(\1)", said)
