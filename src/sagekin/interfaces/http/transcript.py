"""A turn as the page shows it: the model's words, the agent's own, and how each act now stands."""

import re
from dataclasses import dataclass

from sagekin.actions.acts import Act
from sagekin.interfaces.documents import ActDocument
from sagekin.interfaces.http import markdown
from sagekin.memory.recall import Hit
from sagekin.reports.conversations import Turn
from sagekin.turn.replies import WAITING

ATTACHED_CHARACTERS = 4000
_OUT_OF_DATE = re.compile(r"(?:Waiting for you|Denied|Unknown): |.*`sagekin approve \d+`")
"""How `turn/report.py` begins a line on an act that did not run."""


@dataclass(frozen=True)
class ShownAct(ActDocument):
    """`told` is what the reply said of it, in the owner's language."""

    told: str


@dataclass(frozen=True)
class ShownTurn:
    """`finish` is a reply's, or `underway`, or `none` for a message that has no reply.

    `answer` is the reply as it is stored. For showing, it is taken apart: `markdown` is what the
    model wrote, as a tree, and `report` what code added, less the lines that `acts` replace.
    """

    seq: int
    time: str
    asked: str
    attached: str
    finish: str
    error: str
    reply: int | None
    answer: str
    markdown: markdown.Tree
    report: str
    asks: bool
    sources: list[Hit]
    acts: list[ShownAct]


def shown(turn: Turn, *, is_underway: bool, error: str) -> ShownTurn:
    said, reply = turn.said, turn.reply
    asked = said.own if said.own and said.text.startswith(said.own) else said.text
    text, written = (reply.text, reply.written) if reply else ("", 0)
    if written is None:
        written = 0 if turn.acts else len(text)
    lines, acts = text[written:].strip().split("\n"), []
    for act in turn.acts:
        mark = f" [#{act.seq}]"
        told = next((line for line in lines if line.endswith(mark)), "")
        lines = [line for line in lines if not (line.endswith(mark) or _OUT_OF_DATE.match(line))]
        if told or _is_news(act):
            acts.append(ShownAct(**vars(ActDocument.of(act)), told=told.removesuffix(mark)))
    finish = reply.ending.finish if reply else "none"
    if finish == WAITING and not any(act.status == "pending" for act in turn.acts):
        finish = "stop"
    return ShownTurn(
        seq=turn.seq,
        time=turn.time,
        asked=asked,
        attached=said.text[len(asked) :].lstrip(": \n")[:ATTACHED_CHARACTERS],
        finish="underway" if is_underway else finish,
        error=error,
        reply=turn.reply_seq,
        answer=text,
        markdown=markdown.tree(text[:written]),
        report="\n".join(lines).strip(),
        asks=bool(reply and reply.asking),
        sources=turn.sources,
        acts=acts,
    )


def _is_news(act: Act) -> bool:
    """A read is not, and the report itself names each failure that matters."""
    changed = bool(act.outcome and act.outcome.changes)
    return act.status not in {"done", "failed"} or changed or bool(act.approval)
