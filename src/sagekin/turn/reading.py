"""The step `attend`: working out what a message means. It records nothing."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from sagekin.actions.acts import Acts, Intent, Outcome
from sagekin.actions.tools.command import ON_A_COPY
from sagekin.language import failures, intent, material
from sagekin.language.chores import Chore
from sagekin.language.intent import SURE, VERY_SURE, Meaning
from sagekin.language.words import content_terms
from sagekin.learning.glossary import Gloss
from sagekin.learning.policies import CLEAR, UNCLEAR
from sagekin.learning.routes import Kind
from sagekin.learning.skills.skill import Skill
from sagekin.memory.notes import CONVERSATION_GAP
from sagekin.models.carriers.protocol import Ending
from sagekin.record import Event, Record
from sagekin.turn.conversation import Exchange
from sagekin.turn.intake import Heard
from sagekin.turn.matcher import Matcher
from sagekin.turn.offers import FILES, TALK, Offered, Offers
from sagekin.turn.scope import Scope, scope_of
from sagekin.turn.vocabulary import Vocabulary

AFTER_A_SIGN = 0.2
"""The chance from which a message is a correction, if something else says so, as an undo does."""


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
    meaning: Meaning
    language: str = ""
    """Its name, if the owner wrote in one other than English."""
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
    is_recap: bool = False
    """Whether it asks what the agent has done."""
    is_for_memory: bool = False
    """Whether it has turned out to be a question for memory, whatever it is worded like."""
    scope: Scope = field(default_factory=Scope)
    english: str = ""
    """The question as the model put it into English, if it was asked to."""
    glosses: Mapping[int, Gloss] = field(default_factory=dict)
    """The owner's own expressions and habits that bear on it."""
    reworded_from: tuple[str, ...] = ()
    """The words and explanations that it was reworded from, which may say more than it does."""
    learned: tuple[str, ...] = ()
    """What difference the owner's corrections made to its kind, for `why`."""
    doubt: str = ""
    """Why the first change should wait for the owner, if this reading is only a guess."""
    news: str = ""
    """What the owner is told that it has just taught."""

    def having_spent(self, *endings: Ending) -> "Reading":
        return replace(self, heard=replace(self.heard, spent=(*self.heard.spent, *endings)))

    def in_english(self, question: str, today: date) -> "Reading":
        """It then stands alone, since the model has worked the turn before into it."""
        meaning = intent.meaning_of(question)
        scope = scope_of(question, meaning, None, today, "")
        scope = replace(scope, period=scope.period or self.scope.period)
        return replace(
            self, english=question, is_for_memory=True, scope=scope, about=None, history=()
        )

    @property
    def text(self) -> str:
        """What memory is searched for."""
        return self.english or self.heard.text

    def is_surely(self, kind: str) -> bool:
        """What a sensor or a tutor says is never of any kind, since code wrote the question."""
        is_scripted = self.heard.errand and not self.heard.owners_words
        return not is_scripted and self.meaning.chance(kind) >= SURE

    @property
    def kind(self) -> Kind:
        """Outcomes are counted by this, to predict the next."""
        kind = self.meaning.kind
        surely = CLEAR if self.meaning.chance(kind) >= VERY_SURE else UNCLEAR
        chore = [Chore.of(self.heard.owners_words).kind] if kind == "files" else []
        return kind, surely, *chore

    @property
    def is_personal(self) -> bool:
        """Whether it asks for a fact of the owner's life, or follows up on one."""
        follows_one = self.about and self.about.cited and self.heard.said.asks
        is_other = self.is_surely("general") or self.is_surely("compose")
        has_such_a_part = (
            self.heard.is_all_the_owners and self.meaning.also.get("memory", 0) >= VERY_SURE
        )
        is_for_memory = (
            self.is_for_memory or self.is_surely("memory") or follows_one or has_such_a_part
        )
        return bool(is_for_memory or (self.scope.is_sure and not is_other))

    @property
    def in_full(self) -> str:
        """The message, or the whole question that it stands for."""
        scope = self.scope
        if not scope.is_asked_anew:
            return self.text
        return f"{' '.join(scope.question.replace('?', '').split())} {scope.period}?"

    @property
    def is_only_a_remark(self) -> bool:
        is_in_person = self.heard.is_in_person and not self.heard.said.asks
        return is_in_person and self.meaning.chance("remark") >= VERY_SURE

    @property
    def wants_writing(self) -> bool:
        """Whether it asks for a text to be written or reworked, and not for a short answer."""
        has_material = self.heard.said.own is not None
        return self.is_surely("compose") or (has_material and not self.offered.names)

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
    today: Callable[[], date]
    vocabulary: Vocabulary

    def attend(self, heard: Heard) -> Reading:
        """Only the owner's own words choose a skill or a tool. A sensor's or a peer's cannot."""
        reading = self._understood(heard)
        heard, words, meaning = reading.heard, reading.heard.owners_words, reading.meaning
        if heard.is_in_person and meaning.in_any_part("remark") < SURE and self.is_order(words):
            return replace(reading, is_order=True)
        history = tuple(self.history(heard.follows))
        reading = replace(reading, history=history, instructions=self.instructions())
        if not words:
            return reading
        corrects = _corrected(heard, meaning, history)
        about = heard.pause.about if heard.pause else corrects or _referred_to(meaning, history)
        language = self.vocabulary.language_of(words, heard.retried or heard.event.seq)
        language = language or (
            self.vocabulary.language_of(about.asked, about.seq) if about else ""
        )
        reading = replace(reading, about=about, language=language)
        if heard.is_all_the_owners and not (heard.pause or (about and about.asking)):
            scope = scope_of(words, meaning, about, self.today(), language)
            reading = replace(reading, scope=scope)
        # The likeliest kind will do, since to take such a question for an order does harm.
        if heard.is_in_person and not heard.pause and meaning.kind == "recap":
            # "What did I do on Monday?" is worded much like "what did you do on Monday?".
            chance = meaning.chance("recap")
            return replace(reading, is_recap=chance >= VERY_SURE or reading.scope.chance < chance)
        if corrects and _only_corrects_an_answer(meaning, corrects, words):
            return replace(reading, corrects=corrects, is_for_memory=bool(heard.said.asks))
        skill = self._skill(words, meaning)
        return replace(
            reading,
            corrects=corrects,
            skill=skill,
            offered=self._offered(heard, meaning, about, has_skill=bool(skill)),
            failing=self.failing(heard.text, heard.event) if heard.is_all_the_owners else None,
        )

    def _understood(self, heard: Heard) -> Reading:
        if not heard.is_in_person:
            meaning = intent.meaning_of(heard.owners_words or heard.text)
            return Reading(heard, self.mode(), self.energy(), meaning)
        it = self.vocabulary.understand(
            heard.text, is_plain=heard.is_reworded, is_a_retry=bool(heard.retried)
        )
        heard = heard.worded(it.text, it.glosses) if it.glosses else heard
        return Reading(
            heard, self.mode(), self.energy(), it.meaning, glosses=it.glosses, learned=it.learned
        )

    def _skill(self, words: str, meaning: Meaning) -> LoadedSkill | None:
        shelf = self.skills()
        apt: str | None = _called(words)
        if not any(each.name == apt for each in shelf.values()):
            described = {s.name: s.description for s in shelf.values() if not s.is_manual}
            apt = self.matcher.skill(words, described, is_personal=meaning.chance("memory") >= SURE)
        return next(
            (LoadedSkill(seq, each) for seq, each in shelf.items() if each.name == apt), None
        )

    def _offered(
        self, heard: Heard, meaning: Meaning, about: Exchange | None, *, has_skill: bool
    ) -> Offered:
        if heard.pause:
            return Offered(heard.pause.offered)
        request, known = heard.owners_words, about.offered if about else ()
        if has_skill:
            meaning = intent.meaning_of(request := material.for_a_skill(request))
        if heard.errand and heard.errand.ref:  # It is about a file, whatever its words.
            known = FILES
        return self.offers.for_request(request, meaning, known)


def _called(words: str) -> str:
    """The name in a message that begins as `/deploy` does."""
    found = re.match(r"\s*/([a-z0-9-]+)(?:[:,]?\s|$)", words)
    return found[1] if found else ""


def _referred_to(meaning: Meaning, history: Sequence[Exchange]) -> Exchange | None:
    last = history[-1] if history else None
    leans = meaning.is_follow_up or meaning.chance("correction") >= SURE
    return last if last and (last.asking or leans) else None


def _corrected(heard: Heard, meaning: Meaning, history: Sequence[Exchange]) -> Exchange | None:
    """Most corrections restate what was wanted, and so read like a new request on their own."""
    if not (history and heard.is_in_person) or (last := history[-1]).asking:
        return None
    is_worded_so = meaning.chance("correction") >= SURE
    if is_worded_so and last.can_be_wrong:
        return last
    chance = intent.chance_of_correcting(heard.text)
    if last.is_faulted or is_worded_so:
        return last if chance >= AFTER_A_SIGN else None
    is_linked = not set(content_terms(last.asked)).isdisjoint(content_terms(heard.text))
    is_about_it = is_linked or last.by_a_skill or intent.kind_meant(heard.text)
    return last if chance >= VERY_SURE and is_about_it else None


def _only_corrects_an_answer(meaning: Meaning, corrects: Exchange, words: str) -> bool:
    """Its "no, I call it that" is worded much like an order to rename something."""
    was_a_question = not corrects.offered and intent.chance_of("memory", corrects.asked) >= SURE
    is_an_order = (
        meaning.kind not in {"correction", *TALK} and meaning.chance(meaning.kind) >= VERY_SURE
    )
    return was_a_question and not (corrects.by_a_skill or is_an_order or intent.kind_meant(words))


def failing_command(record: Record, text: str, message: Event) -> FailingCommand | None:
    """The command that a question has as its subject: a quoted one, or one that has just failed."""
    if (command := failures.command_asked_about(text)) is None:
        return None
    if command:
        return FailingCommand(command)
    acts = Acts(record)
    runs = [act for act in acts.last(10) if act.seq < message.seq and act.tool == "run"]
    runs = [act for act in runs if not str(act.args["command"]).startswith(ON_A_COPY)]
    if not (runs and runs[-1].status == "failed" and (seq := acts.seq_of(runs[-1].seq, Outcome))):
        return None
    if message.when - record.event(seq).when >= CONVERSATION_GAP:
        return None
    intent = acts.seq_of(runs[-1].seq, Intent) or seq
    return FailingCommand(str(runs[-1].args["command"]), (intent,))
