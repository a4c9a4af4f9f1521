"""The step `take_correction`: a message that puts the last reply right is learned from at once.

If it explains an expression, names the kind of request or says where to look, the earlier message
is answered afresh with that knowledge. Any other correction is read beside the turn before.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from sagekin.actions.acts import Acts
from sagekin.language import intent
from sagekin.language.intent import SURE, VERY_SURE
from sagekin.language.words import sentences
from sagekin.learning import episodes, glossary, phrasings, pointers
from sagekin.learning.feedback import MAX_NOTE, Feedback
from sagekin.learning.glossary import Gloss
from sagekin.learning.phrasings import Phrasing
from sagekin.learning.pointers import Pointer
from sagekin.learning.routes import Route
from sagekin.memory import labels
from sagekin.memory.notes import Said
from sagekin.models.carriers.protocol import Ending
from sagekin.record import Draft, Event, Record
from sagekin.record.settings import taken_back
from sagekin.turn import verdicts
from sagekin.turn.intake import Heard
from sagekin.turn.messages import said_in
from sagekin.turn.offers import LOOKING
from sagekin.turn.plans.protocol import Carriers
from sagekin.turn.reading import Reading
from sagekin.turn.replies import Reply
from sagekin.turn.switches import Switches

MAY_BE = 0.4
_SETTING = {"remind", "schedule"}


@dataclass(frozen=True)
class Correction:
    text: str
    """As it was typed, with no expression put plainly."""
    reply: Reply
    asked: Event
    parents: tuple[int, int]
    """For a lesson: the message that went wrong, and the correction."""

    @property
    def request(self) -> str:
        return said_in(self.asked).text


@dataclass(frozen=True)
class Taught:
    """Whether there is cause to try again, what to tell the owner, and what the model spent."""

    is_enough: bool = False
    news: str = ""
    spent: tuple[Ending, ...] = ()


Teacher = Callable[[Correction], Taught]


@dataclass(frozen=True)
class Corrector:
    record: Record
    attend: Callable[[Heard], Reading]
    teachers: tuple[Teacher, ...]
    """Those of the parts that are on. The first that learns enough has the last word."""
    teach_a_skill: Teacher
    reword: Callable[[Reading, Heard, Mapping[int, str]], Reading]
    """Has a message put plainly by the owner's notes, or else gives the reading back."""

    def take_correction(self, reading: Reading) -> Reading:
        heard, about, record = reading.heard, reading.about, self.record
        if heard.pause or not heard.is_in_person:
            return reading
        if not (about and (reading.corrects or about.asking)):
            return reading
        judged, text = record.event(about.seq), said_in(heard.event).text
        if reading.corrects and about.can_be_wrong:  # The verdict can steer this very turn.
            verdicts.give(record, judged, Feedback(False, text[:MAX_NOTE]), heard.event.seq)
        reply = judged.read(Reply)
        asked = self._first_asked(judged)
        # Pasted text must never come back as the owner's own words.
        if not (asked.holds(Said) and asked.actor == asked.origin == "owner"):
            return reading
        correction = Correction(text, reply, asked, (asked.seq, heard.event.seq))
        if reply.skill:
            taught = self.teach_a_skill(correction)
            return replace(reading.having_spent(*taught.spent), news=taught.news)
        if intent.response_in(text).get("withdraws", 0) >= MAY_BE:
            return reading
        for teach in self.teachers:
            taught = teach(correction)
            reading = reading.having_spent(*taught.spent)
            if taught.is_enough:
                news = "\n".join(filter(None, [taught.news, *self._left_standing(judged)]))
                return replace(self.attend(reading.heard.retrying(asked)), news=news)
        if about.is_faulted and reply.acts and not self._left_standing(judged):
            return self.reword(reading, reading.heard.retrying(asked), {heard.event.seq: text})
        return reading

    def _left_standing(self, reply: Event) -> list[str]:
        lines, cancelled = [], taken_back(self.record)
        for act in Acts(self.record).of_task(reply.parents[0]):
            if act.status == "pending":
                lines.append(f"My first try still waits. `sagekin deny {act.seq}` drops it.")
            elif act.status == "done" and act.outcome and act.outcome.changes:
                lines.append(f"My first try still stands. `sagekin undo {act.seq}` takes it back.")
            elif act.status == "done" and act.tool in _SETTING and act.seq not in cancelled:
                lines.append(f"My first try still stands, until you cancel it: {act.result}")
        return lines

    def _first_asked(self, reply: Event) -> Event:
        """The message that began it, if the reply was to an answer or to an earlier correction."""
        it = reply.read(Reply)
        before = self.record.event(it.about) if it.about else None
        is_a_retry = (
            before
            and before.body
            and (before.read(Reply).asking or episodes.is_faulted(self.record, before.parents[0]))
        )
        if before and is_a_retry:
            return self._first_asked(before)
        return self.record.event(it.retried or reply.parents[0])


def of_a_skill(record: Record, carriers: Carriers, correction: Correction) -> Taught:
    """An answer that a skill gave becomes a failed case, for which an edit can then be sought."""
    from sagekin.learning.skills import chat

    reply, carrier = correction.reply, carriers(Route())
    if reply.acts or not reply.skill:
        return Taught()
    name, _, version = reply.skill.partition(" ")
    case, spent = chat.case_from(carrier, correction.request, reply.text, correction.text)
    answered = chat.Answered(
        name, version, reply.text, reply.ending, reply.carrier, reply.max_tokens
    )
    if not (
        case and chat.Cases(record, lambda: carrier).failed(answered, case, correction.parents)
    ):
        return Taught(spent=tuple(spent))
    news = (
        f"That is now a case in the folder of the skill {name}: a right answer has "
        f"“{case.expect[0]}”. `serve` will offer you an edit that passes it, or run "
        f"`sagekin skill improve {name}`."
    )
    return Taught(news=news, spent=tuple(spent))


def of_an_expression(record: Record, carriers: Carriers, correction: Correction) -> Taught:
    if _chance_of("explains", correction.text) < MAY_BE:
        return Taught()
    if (meaning := correction.reply.meaning) and meaning.chance("remark") >= VERY_SURE:
        return Taught()  # "The new one is called Fern" only goes on telling.
    went_well = (
        each for each in episodes.tasks(record) if each.good and each.task < correction.asked.seq
    )
    # A wrong answer often passes without a word, so only acts show that a word was understood.
    understood = [each.episode.request for each in went_well if each.episode.deeds]
    with record.reading() as db:  # What a note is named after is no nickname.
        understood += [each.label for each in labels.named(db, correction.request) if each.is_whole]
    gloss, spent = glossary.defined(
        carriers(Route()), correction.request, correction.text, understood
    )
    used = [
        each.read(Gloss) for each in record.get(correction.reply.glossed_by) if each.holds(Gloss)
    ]
    # What it knew already is not what went wrong, and to try again would only repeat that.
    if not gloss or any(gloss.says_no_more_than(each) for each in used):
        return Taught(spent=tuple(spent))
    parents = correction.parents[1:] if gloss.expression else correction.parents
    record.add(Draft(gloss, "owner", "agent", parents=parents))
    return Taught(True, f"I will remember this. {gloss}", tuple(spent))


def of_a_place(record: Record, correction: Correction) -> Taught:
    acts = Acts(record).of_task(correction.asked.seq) if correction.reply.acts else []
    if (
        any(act.tool not in LOOKING for act in acts)
        or _chance_of("points", correction.text) < MAY_BE
    ):
        return Taught()
    places = pointers.named_in(record, correction.text, correction.reply.cites)
    # It looked among the workspace's files for what is in a note.
    if acts and places and Switches.without(correction.reply.without).phrasings:
        phrasings.keep(record, Phrasing(correction.request, "memory"), correction.parents)
    return Taught(
        bool(pointers.keep(record, Pointer(correction.request, places, True), correction.parents))
    )


def of_a_kind(record: Record, correction: Correction) -> Taught:
    kind, read_as = intent.kind_meant(correction.text), correction.reply.meaning
    if not kind or (read_as and read_as.chance(kind) >= SURE):
        return Taught()
    return Taught(
        bool(phrasings.keep(record, Phrasing(correction.request, kind), correction.parents))
    )


def _chance_of(label: str, correction: str) -> float:
    """An apology may stand before what matters, so each sentence is also read alone."""
    parts = [correction, *sentences(correction)[: intent.MOST_SENTENCES]]
    return max(intent.response_in(each).get(label, 0.0) for each in parts)
