"""Deriving .history from .memory by Savante's three checks, and proving that .memory only grew.

The wording of a refusal is part of the format, and so is Python's idea of an integer.
"""

import hashlib
import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from sagekin.errors import InputError, VerificationError
from sagekin.learning.skills import lines
from sagekin.learning.skills.lines import HISTORY, MEMORY, Line

ROAD = 1000
OURS = ("sagekin skill history", MEMORY)
SAVANTES = ("bind/skill_history.py", ".claude/skills/sagi/.memory")
_COPIED = ("answer", "carrier", "date", "id", "improvement", "question")
_SHA256 = re.compile("[0-9a-f]{64}")
_encode = json.JSONEncoder(sort_keys=True, ensure_ascii=False, check_circular=False).encode


@dataclass(frozen=True)
class Witnessed:
    """How a skill's .memory stood after this agent appended to it."""

    KIND: ClassVar[str] = "skill-line"
    folder: str
    size: int
    digest: str


@dataclass(frozen=True)
class History:
    verified: list[Line]
    refused: list[Line]

    @property
    def version(self) -> str:
        return version(len(self.verified))

    @property
    def summary(self) -> str:
        counts = (
            f"{len(self.verified)} of {ROAD} verified interactions, {len(self.refused)} refused"
        )
        return f"improve.skill v{self.version}: {counts}"

    def encoded(self, author: tuple[str, str]) -> bytes:
        header = {
            "by": author[0],
            "derived_from": author[1],
            "improve_skill_version": self.version,
            "kind": "sagi.skill_history/1",
            "refused": self.refused,
            "road": ROAD,
            "verified": len(self.verified),
        }
        text = "\n".join([_encode(header), *map(_encode, self.verified), ""])
        # Half a surrogate pair has no UTF-8, so it keeps the escape that it came in.
        return text.encode(errors="backslashreplace")


def version(count: int) -> str:
    return f"{count // 1000}.{count % 1000 // 100}.{count % 100}"


def derive(memory: bytes, file: Path) -> History:
    history = History([], [])
    for number, line in lines.numbered(memory, file):
        usage = line.get("usage") or {}
        if not isinstance(usage, dict):
            raise InputError(f"{file}:{number}: Its usage is not an object. Nothing was changed.")
        previous = history.verified[-1] if history.verified else None
        if why := list(_refusals(line, usage, previous)):
            history.refused.append({"id": line.get("id"), "memory_line": number, "why": why})
            continue
        count = len(history.verified) + 1
        row = {key: line.get(key) for key in _COPIED}
        row["limit"], row["completion_tokens"] = line["limit"], usage["completion_tokens"]
        row["headroom"] = line["limit"] - usage["completion_tokens"]
        row["prompt_tokens"] = usage.get("prompt_tokens")
        row["memory_line"], row["n"], row["version"] = number, count, version(count)
        history.verified.append(row)
    return history


def _refusals(line: Line, usage: Line, previous: Line | None) -> Iterator[str]:
    deliveries, limit, finish = line.get("deliveries"), line.get("limit"), line.get("finish")
    tokens, improvement = usage.get("completion_tokens"), line.get("improvement")
    if deliveries != 1:
        yield f"single delivery: deliveries is {deliveries!r}, not 1"
    if not isinstance(limit, int) or limit < 1:
        yield "minimum necessary: no token limit recorded"
    if not isinstance(tokens, int):
        yield "minimum necessary: no completion_tokens counted by the engine"
    elif isinstance(limit, int) and tokens > limit:
        yield f"minimum necessary: {tokens} completion tokens exceed the limit {limit}"
    if finish != "stop":
        yield f"minimum necessary: finish is {finish!r}, not 'stop' (the answer was cut or failed)"
    named = (
        isinstance(improvement, dict) and improvement.get("change") and improvement.get("evidence")
    )
    if improvement is not None and not named:
        yield (
            "minimal improvement: an improvement must name one change and the evidence that "
            "applied it"
        )
    if previous is None:
        return
    has_reason = str(line.get("limit_reason") or "").strip()
    if isinstance(limit, int) and limit >= previous["limit"] and not has_reason:
        yield (
            f"minimum necessary: limit {limit} is not below the previous verified limit "
            f"{previous['limit']}, and no limit_reason says why (the previous answer left "
            f"{previous['headroom']} unused)"
        )
    if not _SHA256.fullmatch(str(line.get("response_sha256"))):
        yield "single delivery: no response_sha256 of the raw carrier response body"


def of(folder: Path) -> History:
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. `sagekin skill list` shows your skills.")
    return derive(lines.content(folder / MEMORY), folder / MEMORY)


def author_of(folder: Path) -> tuple[str, str]:
    """Whoever an existing .history names, so that deriving it again changes nothing."""
    with suppress(OSError, ValueError, KeyError, TypeError), (folder / HISTORY).open("rb") as file:
        header = json.loads(file.readline())
        return header["by"], header["derived_from"]
    return OURS


def write(folder: Path, *, savante: bool = False) -> History:
    """Call this while `lines.writing`."""
    history = of(folder)
    lines.replace(folder / HISTORY, history.encoded(SAVANTES if savante else author_of(folder)))
    return history


def check_current(folder: Path, history: History, *, savante: bool = False) -> None:
    if lines.content(folder / HISTORY) != history.encoded(
        SAVANTES if savante else author_of(folder)
    ):
        raise VerificationError(
            f"{folder / HISTORY} is not what {MEMORY} gives. `sagekin skill history` derives it."
        )


def check_grew(folder: Path, size: int, digest: str, since: str) -> None:
    if hashlib.sha256(lines.content(folder / MEMORY)[:size]).hexdigest() != digest:
        raise VerificationError(
            f"{folder / MEMORY} was edited or cut {since}. Put its earlier lines back, and mend a "
            "wrong one with `sagekin skill correct`."
        )


def check_base(folder: Path, base: str) -> None:
    commit = git(folder, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    if commit is None:
        raise InputError(f"Git knows no revision {base!r} in {folder}. Check --base.")
    revision = commit.decode().strip()
    if git(folder, "ls-tree", revision, "--", MEMORY) == b"":
        return  # The record began later.
    if (earlier := git(folder, "cat-file", "blob", f"{revision}:./{MEMORY}")) is None:
        raise InputError(f"Git cannot read {MEMORY} as it was at {base}.")
    check_grew(folder, len(earlier), hashlib.sha256(earlier).hexdigest(), f"since {base}")


def git(folder: Path, *words: str) -> bytes | None:
    """None if it fails, or is not installed."""
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "-C", str(folder), *words]
        return subprocess.run(command, capture_output=True, check=True).stdout
    return None
