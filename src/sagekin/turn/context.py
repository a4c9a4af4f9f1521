"""The step `recall`: the evidence for a message, which is fetched only if it is used."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

from sagekin.language.languages import other_than_english
from sagekin.learning import feedback, pointers
from sagekin.learning.glossary import Gloss
from sagekin.learning.pointers import Pointer
from sagekin.learning.routes import GOOD_MATCH
from sagekin.learning.trust import Trust
from sagekin.memory.candidates import Filter
from sagekin.memory.evidence import Evidence
from sagekin.memory.lookup import MOST_RECORDS, Asked, Places, Selector
from sagekin.memory.notes import Said
from sagekin.memory.recall import Recall
from sagekin.memory.specialists.orchestrator import Orchestrator, Refinement
from sagekin.memory.specialists.protocol import Inquiry, Specialist
from sagekin.memory.surveys import SEARCH, Survey
from sagekin.record import Record
from sagekin.turn.budget import Budget
from sagekin.turn.conversation import Exchange, leaned_on
from sagekin.turn.gathering import Gathered, Gatherer, Selection
from sagekin.turn.messages import SENSOR, said_in
from sagekin.turn.reading import Reading
from sagekin.turn.scope import PLAN

STEPS = {"focus": 12, "rest": 4, "crisis": 2}
"""How many the specialists share in one turn, by the agent's mode."""
USUAL_STEPS = 6
JUST_SAID, SAMPLED = 2, 4
RECORD_TOKENS, MOST_FOR_ANY_MODEL = 50, 60


@dataclass(frozen=True)
class Findings:
    evidence: tuple[Evidence, ...] = ()
    """Most needed first."""
    refinements: tuple[Refinement, ...] = ()
    discounted: tuple[str, ...] = ()
    """Why each record from a distrusted source was put last."""
    pointers: tuple[str, ...] = ()
    """How the owner's corrections steered the search, in words."""


@dataclass(frozen=True)
class Review:
    """What the specialists made of an answer, once it was written."""

    warning: str = ""
    cites: tuple[int, ...] = ()
    """Further records that they found to support it."""
    refinements: tuple[Refinement, ...] = ()


class Context:
    """Memory as one turn sees it. This base is the context of a turn that is given none."""

    budget = Budget()

    def findings(self) -> Findings:
        return Findings()

    def gathered(self) -> Gathered | None:
        """What the findings are part of, if the question needs more than a look-up."""
        return None

    def without_a_table(self) -> "Context":
        """For when the table that was found turns out not to hold the answer."""
        return self

    def is_in_another_language(self) -> bool:
        """Whether most of what memory holds on the question is not in its language."""
        return False

    def is_a_note(self, item: Evidence) -> bool:
        """Rather than a message, which may only be an earlier request."""
        return False

    def for_question(self, reading: Reading) -> "Context":
        return self

    def review(self, shown: Sequence[Evidence], history: Sequence[Exchange], answer: str) -> Review:
        return Review()


@dataclass(frozen=True)
class Recaller:
    record: Record
    index: Recall
    selector: Selector
    trust: Trust
    specialists: Callable[[], Sequence[Specialist]]
    pointers: Callable[[], Mapping[int, Pointer]]
    withheld: Callable[[], Collection[int]]
    """Records that are never evidence."""

    def recall(self, reading: Reading) -> Context:
        """A skill gets records only for a question about the owner. Pasted text gets none."""
        heard = reading.heard
        is_impersonal = reading.skill and not reading.is_personal
        is_clock = reading.is_surely("clock") and not (reading.about and reading.scope.is_sure)
        is_given = heard.said.own is not None or is_clock
        is_settled = reading.is_order or reading.is_recap
        if not heard.text or heard.is_lesson or is_impersonal or is_given or is_settled:
            return _Unread(Budget.of(self.record))
        return _Search(self, reading)


@dataclass
class _Unread(Context):
    budget: Budget


class _Search(Context):
    def __init__(self, memory: Recaller, reading: Reading, unfit: Selection | None = None) -> None:
        """`unfit` is a table that turned out not to hold the answer."""
        self.budget = Budget.of(memory.record)
        self._gatherer = Gatherer(memory.record, memory.index)
        self._gathered = cache(partial(self._gather, unfit))
        # A pointer is kept under the owner's own words, and not under a rewording.
        typed = partial(reading.heard.as_typed, memory.record)
        self._pointed = cache(lambda: pointers.bearing_on(typed(), memory.pointers()))
        self._memory = memory
        self._reading = reading
        self._chance = lru_cache(256)(memory.index.chance)
        # Not `cached_property`: before Python 3.12, its one lock would queue every thread's search.
        self._found, self._orchestrator = cache(self._find), cache(self._convene)

    def findings(self) -> Findings:
        return self._found()

    def gathered(self) -> Gathered | None:
        return self._gathered()

    def without_a_table(self) -> Context:
        gathered = self.gathered()
        return _Search(
            self._memory, self._reading, gathered if isinstance(gathered, Selection) else None
        )

    def is_in_another_language(self) -> bool:
        only = Filter(evidence_only=True, before_seq=self._reading.heard.event.seq)
        hits = self._memory.index.search(self._reading.text, SAMPLED, only)
        same = sum(other_than_english(hit.text) == self._reading.language for hit in hits)
        return 2 * same < len(hits)

    def for_question(self, reading: Reading) -> Context:
        return _Search(self._memory, reading)

    def is_a_note(self, item: Evidence) -> bool:
        return not self._memory.record.event(item.seq).holds(Said)

    def _gather(self, unfit: Selection | None) -> Gathered | None:
        """Nothing, if it would all come from elsewhere than where the owner said to look."""
        gatherer, reading = self._gatherer, self._reading
        found = (
            gatherer.instead_of(unfit, reading) if unfit else gatherer.gather(reading, self.budget)
        )
        if not (found and (told := self._places().read_first)):
            return found
        seqs = [item.seq for item in gatherer.evidence_of(found)]
        sources = pointers.sources_of(self._memory.record, seqs)
        return found if any(place in source for place in told for source in sources) else None

    def _places(self) -> Places:
        every = self._pointed().values()
        return Places(
            tuple(place for each in every for place in each.read_first),
            tuple(place for each in every for place in each.favoured),
        )

    def _find(self) -> Findings:
        gathered = self.gathered()
        if gathered and not (isinstance(gathered, Survey) and gathered.kind == SEARCH):
            return self._weighed(self._gatherer.evidence_of(gathered), ())
        heard, history, scope = self._reading.heard, self._reading.history, self._reading.scope
        topic = (heard.errand and heard.errand.topic) or self._reading.text
        asked = self._asked(topic, leaned_on(heard.text, history))
        if self._reading.about and scope.period:  # Its words may hold the period of the last turn.
            asked = self._asked(f"{scope.question} {scope.period}", "")
        asked = replace(
            asked, period=scope.period, is_plan=scope.kind == PLAN, places=self._places()
        )
        found = self._memory.selector.evidence_for(asked)
        if isinstance(gathered, Survey):
            return self._weighed(gathered.with_look_up(found), ())
        if not found and self._reading.is_personal:
            found = self._just_said()
        refined, refinements = self._orchestrator().refine("recall", self._inquiry(found, history))
        found = list(refined.evidence)
        if self._reading.wants_writing:  # A small model works whatever it is shown into its text.
            found = [item for item in found if (item.judgement or 0) > GOOD_MATCH]
        return self._weighed(found, refinements)

    def _weighed(self, found: Sequence[Evidence], refinements: tuple[Refinement, ...]) -> Findings:
        sound, suspect, discounted = list[Evidence](), list[Evidence](), list[str]()
        withheld = {*self._memory.withheld()}
        explained = set(self._explanations())
        withheld |= explained if any(each.seq not in explained for each in found) else set()
        for item in (each for each in found if each.seq not in withheld):
            if doubt := self._doubt(item):
                suspect.append(replace(item, line=f"{item.line} (This source is often wrong.)"))
                discounted.append(f"#{item.seq} was discounted. {doubt}.")
            else:
                sound.append(item)
        pointed = tuple(
            f"By #{seq}, it looked first in {', '.join(each.read_first or each.favoured)}"
            for seq, each in self._pointed().items()
        )
        return Findings((*sound, *suspect), refinements, tuple(discounted), pointed)

    def _explanations(self) -> Iterator[int]:
        """A small model repeats the message that explained a word, in place of the answer."""
        record, heard = self._memory.record, self._reading.heard
        for each in record.get(heard.glossed_by):
            if each.holds(Gloss):
                told = record.event(each.parents[-1])
                if each.read(Gloss).is_all_that_bears_on(heard.text, said_in(told).text):
                    yield told.seq

    def review(self, shown: Sequence[Evidence], history: Sequence[Exchange], answer: str) -> Review:
        inquiry = replace(self._inquiry(shown, history), answer=answer)
        checked, refinements = self._orchestrator().refine("answer", inquiry)
        warning = f"(I have no record of: {', '.join(checked.doubts)}.)" if checked.doubts else ""
        return Review(warning, checked.cites, refinements)

    def _just_said(self) -> list[Evidence]:
        """With no records, a small model denies what it was told a moment ago in other words."""
        record, talk = self._memory.record, [e for e in self._reading.history if not e.offered]
        messages = record.get(reply.parents[0] for reply in record.get(e.seq for e in talk))
        told = [
            e.seq
            for e in messages
            if e.holds(Said) and e.origin == "owner" and not e.read(Said).asks
        ]
        return self._memory.selector.quote(told[-JUST_SAID:], "just said")

    def _convene(self) -> Orchestrator:
        specialists, trust = self._memory.specialists(), self._memory.trust
        earned = {
            each.name: trust.tally(each.name, "specialist").confidence for each in specialists
        }
        return Orchestrator(specialists, earned, STEPS.get(self._reading.mode, USUAL_STEPS))

    def _inquiry(self, evidence: Sequence[Evidence], history: Sequence[Exchange]) -> Inquiry:
        said = [f"{each.asked} {each.answered}" for each in history]
        conversation = " ".join([*said, *self._reading.instructions.values()])
        search = partial(self._search, context="")
        return Inquiry(
            self._reading.text,
            tuple(evidence),
            search,
            self._judge,
            conversation,
            personal=self._reading.is_personal,
        )

    def _search(self, text: str, context: str) -> list[Evidence]:
        return self._memory.selector.evidence_for(self._asked(text, context))

    def _asked(self, text: str, context: str) -> Asked:
        message = self._reading.heard.event
        # A sensor's errand quotes the note that caused it, which need not be found again.
        before = message.parents[0] if message.actor == SENSOR else message.seq
        most = max(MOST_RECORDS, min(MOST_FOR_ANY_MODEL, self.budget.look_up // RECORD_TOKENS))
        return Asked(text, before, context, most=most)

    def _judge(self, question: str, texts: Sequence[str]) -> list[float]:
        chances = (self._chance(question, text) for text in texts)
        return [chance for chance in chances if chance is not None]

    def _doubt(self, item: Evidence) -> str:
        """Why not to believe it, if its words are from a sensor or a person who is often wrong."""
        source = feedback.source_behind(self._memory.record.event(item.seq))
        if source and (tally := self._memory.trust.tally(*source)).is_low:
            return f"{source[0]}: {tally}"
        return ""
