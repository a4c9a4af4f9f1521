"""The step `attend`: working out what a message means. It records nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sagekin.actions.acts import Acts, Intent, Outcome
from sagekin.language import failures, remarks, tool_hints
from sagekin.learning.skills.skill import Skill
from sagekin.memory.notes import CONVERSATION_GAP
from sagekin.record import Event, Record
from sagekin.turn import conversation
from sagekin.turn.conversation import Exchange
from sagekin.turn.intake import Heard
from sagekin.turn.matcher import Matcher
from sagekin.turn.offers import Offered, Offers


@dataclass(frozen=True)
class LoadedSkill:
    """`seq` is the event that added it."""

    seq: int
    skill: Skill


@dataclass(frozen=True)
class FailingCommand:
    command: str
    source: tuple[int, ...] = ()
    """The act whose command it is, if the message did not give it."""


@dataclass(frozen=True)
class Reading:
    """What a message asks for, and what it must be read together with."""

    heard: Heard
    mode: str
    energy: float | None
    history: tuple[Exchange, ...] = ()
    instructions: Mapping[int, str] = field(default_factory=dict)
    about: Exchange | None = None
    """The exchange that it makes no sense without, as in "now delete it"."""
    corrects: Exchange | None = None
    """The exchange that it says was wrong, as in "no, it belongs in bills"."""
    skill: LoadedSkill | None = None
    offered: Offered = field(default_factory=Offered)
    failing: FailingCommand | None = None
    """The command whose failure it asks about."""
    is_order: bool = False
    """Whether it is a standing order, to be carried out later."""

    @property
    def stands_alone(self) -> bool:
        """Whether its words alone say what was wanted, so that it can serve as a precedent."""
        return self.heard.is_all_the_owners and not (self.about or self.skill)


@dataclass(frozen=True)
class Reader:
    mode: Callable[[], str]
    energy: Callable[[], float | None]
    history: Callable[[Event | None], Sequence[Exchange]]
    instructions: Callable[[], Mapping[int, str]]
    skills: Callable[[], Mapping[int, Skill]]
    matcher: Matcher
    offers: Offers
    failing: Callable[[str, Event], FailingCommand | None]
    is_order: Callable[[str], bool]

    def attend(self, heard: Heard) -> Reading:
        """Only the owner's own words choose a skill or a tool. A sensor's or a peer's cannot."""
        reading = Reading(heard, self.mode(), self.energy())
        if heard.is_in_person and self.is_order(heard.text):
            return replace(reading, is_order=True)
        history, words = tuple(self.history(heard.follows)), heard.owners_words
        reading = replace(reading, history=history, instructions=self.instructions())
        if not words:
            return reading
        skill = self._skill(words)
        if pause := heard.pause:
            about, offered = pause.about, Offered(pause.offered)
        else:
            about = conversation.referred_to(words, history)
            request = tool_hints.without_material(words) if skill else words
            offered = self.offers.for_request(request, about.offered if about else ())
        return replace(
            reading,
            about=about,
            corrects=_corrected(heard, history),
            skill=skill,
            offered=offered,
            failing=self.failing(heard.text, heard.event) if heard.is_all_the_owners else None,
        )

    def _skill(self, words: str) -> LoadedSkill | None:
        shelf = self.skills()
        apt = self.matcher.skill(words, {each.name: each.description for each in shelf.values()})
        return next(
            (LoadedSkill(seq, each) for seq, each in shelf.items() if each.name == apt), None
        )


def _corrected(heard: Heard, history: Sequence[Exchange]) -> Exchange | None:
    """Only a reply that acted or cited a record can have got something wrong."""
    last = history[-1] if history and heard.is_in_person else None
    can_be_wrong = last and (last.offered or last.cited)
    return last if can_be_wrong and remarks.corrects_a_reply(heard.text) else None


def failing_command(record: Record, text: str, message: Event) -> FailingCommand | None:
    """The command that a question has as its subject: a quoted one, or one that has just failed."""
    if (command := failures.command_asked_about(text)) is None:
        return None
    if command:
        return FailingCommand(command)
    acts = Acts(record)
    runs = [act for act in acts.last(10) if act.seq < message.seq and act.tool == "run"]
    if not (runs and runs[-1].status == "failed" and (seq := acts.seq_of(runs[-1].seq, Outcome))):
        return None
    if message.when - record.event(seq).when >= CONVERSATION_GAP:
        return None
    intent = acts.seq_of(runs[-1].seq, Intent) or seq
    return FailingCommand(str(runs[-1].args["command"]), (intent,))
