"""What Savante's three checks let through."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sagekin.learning.skills import history, lines
from sagekin.learning.skills.lines import MEMORY, Line


@dataclass(frozen=True)
class Finding:
    line: int
    id: object
    finding: str


def audit(folder: Path) -> list[Finding]:
    verified = {row["memory_line"] for row in history.of(folder).verified}
    findings, ids, answers = [], dict[str, int](), dict[str, int]()
    for number, line in lines.numbered(lines.content(folder / MEMORY), folder / MEMORY):
        found = list(_doubts(line)) if number in verified else []
        if (first := ids.setdefault(repr(line.get("id")), number)) != number:
            found.append(f"its id is that of line {first}")
        repeat = repr([line.get(key) for key in ("question", "answer", "skill", "carrier")])
        if number in verified and (first := answers.setdefault(repeat, number)) != number:
            found.append(f"it repeats line {first}, so it adds to the count and shows nothing new")
        findings += [Finding(number, line.get("id"), each) for each in found]
    return findings


def _doubts(line: Line) -> Iterator[str]:
    usage = line["usage"]
    counts = {key: line[key] for key in ("deliveries", "limit")}
    counts |= {key: usage[key] for key in ("completion_tokens", "prompt_tokens") if key in usage}
    for key, count in counts.items():
        if type(count) is not int or count < 0:
            yield f"{key} is {count!r}, which is not a count"
    for key in ("question", "answer", "observation"):
        if not (isinstance(line.get(key), str) and line[key].strip()):
            yield f"it has no {key}"
    digest = hashlib.sha256(str(line.get("answer")).encode(errors="replace")).hexdigest()
    if line.get("response_sha256") not in (None, digest):
        yield "response_sha256 is not the hash of its answer"
    if line.get("improvement") and not line.get("measured"):
        yield "nothing measured whether its improvement helped"
