"""The step `reword`: the model puts a message into plain words, where that will help.

It does so for an expression or a habit that the owner has explained, for a request that is near a
procedure's, and for a wordy question that memory does not seem to answer. The plain words are then
read in the message's place.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import msgspec

from sagekin.language import wording
from sagekin.language.chores import POSSIBLE, Chore, chores_in
from sagekin.language.intent import SURE, VERY_SURE
from sagekin.language.times.periods import periods
from sagekin.language.words import content_terms
from sagekin.learning import episodes
from sagekin.learning.procedures import matching
from sagekin.learning.procedures.repertoire import LearnedProcedure
from sagekin.learning.routes import GOOD_MATCH, Route
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Ending
from sagekin.record import Record
from sagekin.turn.context import Context
from sagekin.turn.conversation import reply_to
from sagekin.turn.intake import Heard
from sagekin.turn.messages import said_in
from sagekin.turn.offers import TOOLS_FOR, Offered
from sagekin.turn.plans.protocol import Carriers
from sagekin.turn.reading import Reading
from sagekin.turn.replies import Reply

CHARACTERS, TOKENS, LOOKED_THROUGH = 400, 80, 100
WORDY = 10
"""Words. The search models were trained on short questions, and are misled by all else."""
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_HOUR = re.compile(r"\b\d\d?(?::\d\d|(?= ?[ap]m\b))", re.I)
_REMOVING = {"delete", "move", "rename", "sort", "replace"}
_TAKEN_FOR = "It took your words for “{}”"
_NO_QUESTIONS = (*TOOLS_FOR, "files", "command", "compose", "instruction")


def _asking(message: str, notes: Sequence[str]) -> str:
    return "\n".join([*(f"Note: {each}" for each in notes), f"Message: {message}"])


def _answering(request: str) -> str:
    return msgspec.json.encode({"request": request}).decode()


REWORDING = prompt.stock(
    "Say what the message asks for, as one short, plain order or question. Follow the notes, which "
    "are the user's own. Copy names, files and times exactly. Leave out all else.",
    [
        (_asking(message, notes), _answering(request))
        for notes, message, request in [
            (
                ['"shelve" means copy into Ideas/Old'],
                "jug sketches are done, shelve them pls",
                "Copy the jug sketches into Ideas/Old.",
            ),
            (
                [],
                "Kai swears that I have told him before, but I cannot for the life of me think "
                "which cone the porcelain wants. Could you put me out of my misery?",
                "Which cone does the porcelain want?",
            ),
            (
                ['"pin" means put the colour on glazes.md'],
                "2 to pin: tenmoku, shino",
                "Add tenmoku and shino to the glazes list.",
            ),
            (
                ["I always name a photo by its year and then the pot, like 2019 Urn.jpg"],
                "The new one in Shots is of the teapot, from 2020, and could do with a real name.",
                "Rename the new file in Shots to 2020 Teapot.jpg.",
            ),
            (
                ["No, not that. Finished orders always go into Sold/2020, under the same name."],
                "wen collected at last, sort out order 31",
                "Move order 31 into Sold/2020.",
            ),
            (
                [],
                "ugh ok so im filling in the stall form and it wants wens surname?? total blank",
                "What is Wen's surname?",
            ),
            (
                ['"wrap" means zip the final photos of the order into Outbox'],
                "tureens glazed + dry, wrap it",
                "Zip the final photos in tureens into Outbox.",
            ),
            (
                [],
                "The urns will never dry at this rate, so I had best be told to turn them at six.",
                "Remind me at six to turn the urns.",
            ),
            (
                ['"dark ones" means only the _b shots, zipped into Outbox. The rest stay'],
                "Wen is after the dark ones from plates/",
                "Zip the files with _b in the name in plates/ into Outbox.",
            ),
            (
                ['"rack" means the Someday list'],
                "the wheel's bearing is grumbling again. hang that on the rack",
                "Add the wheel's bearing to the Someday list.",
            ),
            (
                ["Out of the fire means that its card goes in cards/fired"],
                "phew, that's 57 out of the fire",
                "Move the card 57 into cards/fired.",
            ),
            (
                ['"nudge" means two days before, at 7:00'],
                "The stall form is due on 4 June, so my usual nudge, please.",
                "Remind me two days before 4 June at 7:00: stall form.",
            ),
            (
                ["For a firing I want the reminder the day before at 18:00"],
                "firing thu 9am, big urns. rem",
                "Remind me the day before thu at 18:00: firing, big urns.",
            ),
        ]
    ],
)


class PastRewording(NamedTuple):
    """A message that went well, with the plain words that it was put in."""

    reply: int
    message: str
    plain: str


def last_good(record: Record, notes: Collection[int]) -> PastRewording | None:
    """The last that these notes bore on. A small model follows an example better than a rule."""
    for past in episodes.tasks(record, LOOKED_THROUGH):
        if past.good and (event := reply_to(record, past.task)):
            reply = event.read(Reply)
            typed = said_in(record.event(reply.retried or past.task)).text
            is_plain = reply.read_as.endswith(".") and reply.read_as.split()[0] != typed.split()[0]
            if not set(notes).isdisjoint(reply.glossed_by) and is_plain:
                return PastRewording(event.seq, typed, reply.read_as)
    return None


@dataclass(frozen=True)
class Reworder:
    record: Record
    carriers: Carriers
    attend: Callable[[Heard], Reading]
    recall: Callable[[Reading], Context]
    last_good: Callable[[Collection[int]], PastRewording | None]
    near_procedure: Callable[[str], LearnedProcedure | None]

    def reword(self, reading: Reading) -> Reading:
        heard = reading.heard
        if heard.pause or not heard.is_in_person or reading.is_order or reading.reworded_from:
            return reading
        if not all(each.is_a_name for each in reading.glosses.values()):
            return self._by_glosses(reading)
        if reading.about:
            return reading
        if near := self.near_procedure(heard.text):
            return self._as_a_procedure(reading, near)
        return self._as_a_question(reading) if self._may_hide_a_question(reading) else reading

    def _by_glosses(self, reading: Reading) -> Reading:
        """With no rewording to be had, the meanings stand in the message, which is a guess too."""
        heard, notes = reading.heard, {seq: each.note for seq, each in reading.glosses.items()}
        if not reading.about:
            reading = self.by_notes(reading, heard, notes)
        is_a_guess = not reading.reworded_from and _removals(heard.text)
        return replace(reading, doubt=_TAKEN_FOR.format(heard.text)) if is_a_guess else reading

    def by_notes(self, reading: Reading, heard: Heard, notes: Mapping[int, str]) -> Reading:
        """`reading` stands if nothing comes of it. The notes are the owner's words, by event."""
        message = heard.as_typed(self.record)
        if max(map(len, [message, *notes.values()])) > CHARACTERS:
            return reading
        like, own = self.last_good(notes), (message, *notes.values())
        text, ending = _reworded(self.carriers(Route()), message, own[1:], like)
        reading = reading.having_spent(ending)
        if not text:
            return reading
        today = self.record.clock().date()
        text = _dated(text, message, today)
        new = set(content_terms(text)).difference(content_terms(" ".join(own)))
        lent = [like.reply] if like and new.intersection(content_terms(like.plain)) else []
        heard = replace(heard, spent=reading.heard.spent, follows=None)
        anew = self.attend(heard.worded(text, [*notes, *lent]))
        # The model's words may have lost an exception, so the owner sees them before the first try.
        is_a_guess = _removals(text) and not (like and wording.is_plain_order(message))
        is_brought_forward = _names_a_time(message, today) and not _names_a_time(text, today)
        doubt = _TAKEN_FOR.format(text) if is_a_guess or is_brought_forward else ""
        anew = replace(anew, news=reading.news, reworded_from=own, doubt=doubt)
        return reading if anew.is_order else anew

    def _as_a_procedure(self, reading: Reading, near: LearnedProcedure) -> Reading:
        carrier = self.carriers(Route())
        order, ending = matching.as_its_order(carrier, near.procedure, reading.heard.text)
        reading = reading.having_spent(ending)
        if not order:
            return reading
        anew = self.attend(reading.heard.worded(order, (*reading.heard.glossed_by, near.seq)))
        return replace(anew, news=reading.news, doubt=_TAKEN_FOR.format(order))

    def _may_hide_a_question(self, reading: Reading) -> bool:
        """Not if another request is plain in it, since that would be lost."""
        meaning, text = reading.meaning, reading.heard.text
        if len(text.split()) < WORDY or len(text) > CHARACTERS or not meaning.chance("memory"):
            return False
        if reading.language or reading.skill or reading.failing:
            return False
        is_another = meaning.chance(*_NO_QUESTIONS, "remark", "general") >= VERY_SURE or any(
            meaning.chance(kind) >= SURE or meaning.in_any_part(kind) >= VERY_SURE
            for kind in _NO_QUESTIONS
        )
        if is_another or reading.is_recap:
            return False
        context = self.recall(reading)
        return bool(context.findings().evidence) and not _is_promising(context)

    def _as_a_question(self, reading: Reading) -> Reading:
        text, ending = _reworded(self.carriers(Route()), reading.heard.text, [])
        reading = reading.having_spent(ending)
        if not text.endswith("?"):
            return reading
        heard = reading.heard.worded(text, reading.heard.glossed_by)
        anew = self.attend(replace(heard, said=replace(heard.said, asks=True)))
        is_sure = reading.is_surely("memory") and anew.is_surely("memory")
        if anew.is_order or anew.is_recap or not (is_sure or _is_promising(self.recall(anew))):
            return reading
        return replace(anew, offered=Offered(), about=None, news=reading.news, is_for_memory=True)


def _is_promising(context: Context) -> bool:
    """With no reranker there is no telling, so it is taken to be."""
    evidence = context.findings().evidence
    judged = [item.judgement for item in evidence if item.judgement is not None]
    return bool(context.gathered() or (max(judged) > GOOD_MATCH if judged else evidence))


def _reworded(
    carrier: Carrier, message: str, notes: Sequence[str], like: PastRewording | None = None
) -> tuple[str, Ending]:
    """Empty if the model wrote nonsense, or a change to files that the owner did not ask for."""
    shown = [(_asking(like.message, notes), _answering(like.plain))] if like else []
    asked, fields = _asking(message, notes), {"request": prompt.STRING}
    found, ending = prompt.filled_in(carrier, REWORDING, asked, fields, TOKENS, shown)
    if not _is_faithful(text := found["request"], message, notes, like.message if like else ""):
        return "", ending
    ours = [Chore.of(each).chances for each in (message, *notes)]
    is_asked_for = all(
        any(each.get(kind, 0.0) > (POSSIBLE if kind == "delete" else 0.0) for each in ours)
        for kind in _removals(text)
    )
    return text if is_asked_for else "", ending


def _dated(text: str, message: str, today: date) -> str:
    """A date that the message lacks is from a habit's example, and stood for the day itself."""
    given = {str(each.first) for each in periods(message, today)}.union(_DATE.findall(message))
    return _DATE.sub(lambda day: day[0] if day[0] in given else str(today), text)


def _names_a_time(text: str, today: date) -> bool:
    """An hour, or a day that is still to come."""
    return bool(_HOUR.search(text)) or any(each.first > today for each in periods(text, today))


def _removals(order: str) -> set[str]:
    return {each.kind for each in chores_in(order)} & _REMOVING


def _is_faithful(text: str, message: str, notes: Sequence[str], example: str) -> bool:
    """It must keep something that only the message has, and take nothing from the examples."""
    said, noted = set(content_terms(message)), set(content_terms(" ".join(notes)))
    written = set(content_terms(text.partition(" ")[2]))  # Its verb may be the model's own.
    shown = set(content_terms(" ".join([example, *(each.content for each in REWORDING[1::2])])))
    keeps = not written.isdisjoint(said - noted) or said <= noted
    hours = _HOUR.findall(" ".join(notes))  # It is apt to take the message's hour for the habit's.
    keeps = keeps and not (hours and _HOUR.search(text) and not any(h in text for h in hours))
    return bool(text) and keeps and shown.isdisjoint(written - said - noted)
