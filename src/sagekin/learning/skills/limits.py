"""The token limit of a skill's next answer, from the headroom that earlier answers left."""

from pathlib import Path

from sagekin.errors import InputError
from sagekin.learning.skills import history, lines
from sagekin.learning.skills.lines import MEMORY

FIRST, LEAST = 256, 64
"""Below the least, a wrong answer would be cut off before the owner could see what is wrong."""
RECENT, MARGIN = 20, 1.5


def choose(
    folder: Path, given: int | None, reason: str | None, most: int
) -> tuple[int, str | None]:
    """Below the last verified limit if the headroom allows, and else with a reason."""
    verified = history.of(folder).verified
    previous = verified[-1]["limit"] if verified else None
    if given is not None:
        if not 0 < given <= most:
            raise InputError(f"With this model a limit is from 1 to {most:,} tokens.")
        if previous and given >= previous and not (reason or "").strip():
            raise InputError(f"The last limit was {previous}, so one no lower needs a --reason.")
        return given, reason
    answered = [line for line in lines.read(folder / MEMORY) if line.get("deliveries")]
    last = answered[-1] if answered else {}
    if last.get("finish") == "length" and isinstance(cut := last.get("limit"), int):
        return min(max(2 * cut, FIRST), most), f"the last answer was cut at {cut} tokens"
    if previous is None:
        return min(FIRST, most), None
    longest = max(row["completion_tokens"] for row in verified[-RECENT:])
    # It comes down by halves, since a few short answers do not show that all will be short.
    limit = min(max(int(MARGIN * longest), previous // 2, LEAST), most)
    if limit < previous:
        return limit, None
    if limit == LEAST:
        return limit, "it is the least at which a wrong answer can still be read whole"
    return limit, f"a recent answer took {longest} tokens, and this keeps a margin over that"
