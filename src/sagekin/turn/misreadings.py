"""Telling from what came next that a message was taken for the wrong kind of request."""

from collections.abc import Sequence

from sagekin.actions.acts import Act, Acts
from sagekin.language import intent
from sagekin.language.intent import SURE, VERY_SURE
from sagekin.learning import phrasings
from sagekin.learning.phrasings import Phrasing
from sagekin.memory.notes import Said
from sagekin.record import Event, Record
from sagekin.turn import conversation
from sagekin.turn.messages import said_in
from sagekin.turn.offers import TOOLS_FOR
from sagekin.turn.recorder import Turn
from sagekin.turn.replies import Answer, Reply
from sagekin.turn.switches import Switches

REPHRASED = 0.6
"""The cosine from which a message is the one before it in other words."""
_AMENDING = {"move", "cancel", "removal"}
_KINDS = {tool: kind for kind, tools in reversed(TOOLS_FOR.items()) for tool in tools}


def after_a_turn(record: Record, turn: Turn, answer: Answer) -> None:
    """What a correction, an answer or a rephrasing led to is what the message before it meant."""
    reading, heard = turn.reading, turn.reading.heard
    # Any remark may get a reply that cites a record, so that alone shows nothing.
    cites = answer.cites if heard.said.asks or turn.script.findings.pointers else ()
    if not (heard.is_in_person and (kind := _kind_of(turn.acts, cites))):
        return
    last = reading.about or next(reversed(reading.history), None)
    if heard.retried:
        earlier = conversation.reply_to(record, heard.retried)
    elif last and (reading.corrects or last.asking or _rephrases(heard.text, last)):
        earlier = record.event(last.seq)
    else:
        earlier = None
    # "No, make it five" amends what was done, and does not show that it was the wrong thing to do.
    only_amends = kind in _AMENDING and last and last.offered and not (last.asking or heard.retried)
    if earlier and not only_amends:
        _keep(record, earlier, kind, heard.event.seq)


def after_praise(record: Record, reply: Event, praise: int) -> None:
    it = reply.read(Reply)
    if kind := _kind_of(Acts(record).of_task(reply.parents[0]), it.cites):
        _keep(record, reply, kind, praise)


def after_an_undo(record: Record, act: Act) -> None:
    """Most often only a detail was wrong, so it counts only against a reading that was unsure."""
    reply = conversation.reply_to(record, act.intent.task) if act.intent.task else None
    if reply and (kind := _kind_of([act], ())):
        _keep(record, reply, kind, Acts(record).last_event(act), is_right=False)


def _keep(record: Record, reply: Event, kind: str, cause: int, *, is_right: bool = True) -> None:
    it, asked = reply.read(Reply), record.event(reply.parents[0])
    stands_alone = asked.holds(Said) and asked.origin == "owner" and not (it.about or it.retried)
    if not (stands_alone and it.meaning and Switches.without(it.without).phrasings):
        return
    if intent.chance_of_correcting(said_in(asked).text) >= SURE:
        return
    # Doubt between two everyday kinds is no sign that the message was of neither.
    alike = TOOLS_FOR if kind in TOOLS_FOR and not is_right else [kind]
    if it.meaning.chance(*alike) < (VERY_SURE if is_right else SURE):
        phrasings.keep(record, Phrasing(said_in(asked).text, kind, is_right), (asked.seq, cause))


def _rephrases(message: str, last: conversation.Exchange) -> bool:
    came_to_nothing = last.is_faulted or not (last.offered or last.cited)
    return came_to_nothing and bool(intent.likeness([message], [last.asked])[0, 0] >= REPHRASED)


def _kind_of(acts: Sequence[Act], cites: Sequence[int]) -> str:
    """Empty if nothing came of it, or things of several kinds did."""
    done = [act for act in acts if act.status in {"done", "undone"}]
    kinds = {_KINDS[act.tool] for act in done if act.tool in _KINDS}
    changes = (
        act for act in done if act.tool not in _KINDS and act.outcome and act.outcome.changes
    )
    kinds |= {"files" for _ in changes} or ({"memory"} if cites and not kinds else set())
    return kinds.pop() if len(kinds) == 1 else ""
