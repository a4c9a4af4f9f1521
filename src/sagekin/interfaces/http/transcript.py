"""A turn as the page shows it: the model's words, the agent's own, and how each act now stands."""

from dataclasses import dataclass

from sagekin.actions.acts import Act
from sagekin.interfaces.documents import ActDocument
from sagekin.interfaces.http import markdown
from sagekin.memory.recall import Hit
from sagekin.reports.conversations import Turn
from sagekin.turn.replies import WAITING
from sagekin.turn.report import tells_of_an_act_that_did_not_run

ATTACHED_CHARACTERS = 4000


@dataclass(frozen=True)
class ShownAct(ActDocument):
    """`told` is what the reply said of it, in the owner's language."""

    told: str


@dataclass(frozen=True)
class ShownTurn:
    """`finish` is a reply's own, or `underway`, `forgotten`, or `none` if there has been none.

    It is `paused` for a task that has not gone on since its act was approved.

    `answer` is the reply as plain text. For showing, it is taken apart: `markdown` is what the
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
        lines = [e for e in lines if not (e.endswith(mark) or tells_of_an_act_that_did_not_run(e))]
        if told or _is_news(act):
            acts.append(ShownAct(**vars(ActDocument.of(act)), told=told.removesuffix(mark)))
    finish = reply.ending.finish if reply else "forgotten" if turn.reply_seq else "none"
    if finish == WAITING and (last := turn.acts[-1].status if turn.acts else "") != "pending":
        finish = "paused" if last in {"done", "failed"} else "stop"
    return ShownTurn(
        seq=turn.seq,
        time=turn.time,
        asked=asked,
        attached=said.text[len(asked) :].lstrip(": \n")[:ATTACHED_CHARACTERS],
        finish="underway" if is_underway else finish,
        error=error,
        reply=turn.reply_seq if reply else None,
        answer="\n".join([text[:written], *(a.told for a in acts if a.told), *lines]).strip(),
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
