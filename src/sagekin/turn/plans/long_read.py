"""An answer that rests on much reading: a period, a subject, a whole note or a long pasted text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sagekin.language import intent
from sagekin.language.excerpts import pieces
from sagekin.language.plurals import counted
from sagekin.language.times.periods import spell
from sagekin.memory.evidence import Evidence
from sagekin.memory.surveys import PERIOD, SEARCH, WHOLE, Survey
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Message, Request
from sagekin.record.identity.profile import Profile
from sagekin.turn.budget import Budget
from sagekin.turn.claims import RETOLD_CLAIM
from sagekin.turn.context import Context
from sagekin.turn.gathering import TOKENS_A_WORD
from sagekin.turn.plans import answer_prompt
from sagekin.turn.plans.protocol import Plan, Script, Trace
from sagekin.turn.reading import Reading
from sagekin.turn.scope import SELECTION
from sagekin.turn.steps import Step

TEMPLATE_TOKENS, SAMPLE_CHARACTERS = 48, 4000
INCOMPLETE = "(This rests on a search, so it may be incomplete.)"
ON_A_TOPIC = (
    "Give every item in the records that answers this, with its date and figures, and nothing else."
)
_GUIDANCE = {
    PERIOD: "Answer in a few sentences, in order of date. Give events, people and places, and "
    "leave out what is routine unless I ask for it.",
    WHOLE: "Give the main points, with their names and figures.",
    SEARCH: "Give all that the records say on this, briefly, with names, dates and figures.",
}
Worded = Callable[[str], Request]
"""Gives the request for one part of what is to be read."""


@dataclass(frozen=True)
class _Reader(Plan):
    earlier: Trace
    reading: Reading
    context: Context
    carrier: Carrier
    profile: Profile

    @property
    def trace(self) -> Trace:
        return self.earlier

    @property
    def _max_tokens(self) -> int:
        return min(self.reading.heard.max_tokens, self.carrier.describe().context // 4)

    def _room(self, worded: Worded) -> int:
        bare = worded("")
        cost = self.carrier.count("\n".join(each.content for each in bare.prefix + bare.messages))
        return self.carrier.describe().context - bare.max_tokens - cost - TEMPLATE_TOKENS

    def _parts(self, text: str, tokens: int) -> list[str]:
        """Of about one size, and none longer than `tokens`."""
        if (count := self.carrier.count(prompt.plain(text))) <= tokens or len(text) < 64:
            return [text]
        size = int(len(text) / -(-count // max(tokens, 32)) * 1.15)
        cut = pieces(text, min(size, len(text) - 1))
        return [part for piece in cut if piece.strip() for part in self._parts(piece, tokens)]

    def _too_long(self, what: str, words: int, tokens: int, sections: Sequence[str] = ()) -> Script:
        budget = self.context.budget
        named = f", such as {', '.join(sections)}" if sections else ""
        less = f"sum up one of its sections{named}" if sections else "take a shorter part of it"
        statement = (
            f"{what} has about {round(words, -2):,} words, which would take me about "
            f"{_lasting(tokens / budget.speed)} to read. I have not read it.\n"
            f"I can answer a question about it, or {less}.\n"
            f"To let me read for longer than {_lasting(budget.seconds)}, use `sagekin model wait`."
        )
        return Script(self.earlier, statement=statement)


@dataclass(frozen=True)
class SurveyPlan(_Reader):
    survey: Survey
    now: datetime

    def reply(self, steps: Sequence[Step]) -> Script:
        survey, budget, findings = self.survey, self.context.budget, self.context.findings()
        if not findings.evidence:
            trace = replace(self.earlier, needs_model=bool(self.reading.language))
            return Script(trace, statement=f"I have nothing in memory from {survey.subject}.")
        if (tokens := int(survey.words * TOKENS_A_WORD)) > budget.whole:
            script = self._too_long(survey.subject, survey.words, tokens, list(survey.sections))
            read = (survey.evidence[0].seq, *survey.sections.values())
            return replace(script, trace=replace(script.trace, quoted=read))
        room = self._room(self._worded)
        shown = findings.evidence if survey.kind == WHOLE else self._packed(budget, room)
        shown = tuple(sorted(shown, key=lambda item: item.position))
        parts = self._parts("\n".join(_lines(shown)), room)
        first, *further = (self._worded(part, is_part=len(parts) > 1) for part in parts)
        about = self.reading.about
        return Script(
            replace(self.earlier, quoted=(*self.earlier.quoted, *([about.seq] if about else []))),
            request=first,
            further=tuple(further),
            statement=self._caveat(len(shown)),
            claim_limit=RETOLD_CLAIM,
            findings=findings,
            shown=shown,
        )

    def _packed(self, budget: Budget, room: int) -> list[Evidence]:
        """The best line is always there."""
        is_list = self.survey.kind == SEARCH and self.reading.scope.kind == SELECTION
        left = min(room, budget.survey // 2 if is_list else budget.survey)
        headings, packed = set[str](), list[Evidence]()
        for item in self.context.findings().evidence:
            heading = "" if item.heading in headings else f"[{item.heading}]\n"
            cost = self.carrier.count(prompt.plain(f"{heading}{item.line[: 20 * room]}\n"))
            if cost <= left or not packed:
                packed.append(item if cost <= left else replace(item, line=item.line[: 2 * left]))
                headings.add(item.heading)
                left -= cost
            if left < TEMPLATE_TOKENS // 4:
                break
        return packed

    def _caveat(self, read: int) -> str:
        if self.survey.kind == SEARCH:
            return INCOMPLETE
        if self.survey.routine and read + self.survey.routine >= self.survey.passages:
            return f"(I left out {counted(self.survey.routine, 'routine passage')}.)"
        if read < self.survey.passages:
            there = counted(self.survey.passages, "passage")
            return f"(I read only {read:,} of the {there} from {self.survey.subject}.)"
        return ""

    def _worded(self, records: str, *, is_part: bool = False) -> Request:
        reading, about = self.reading, self.reading.about
        guidance = ON_A_TOPIC if self.survey.has_topic else _GUIDANCE[self.survey.kind]
        if is_part:
            guidance = (
                f"This is one part of {self.survey.subject}. Answer for it in a short paragraph."
            )
        parts = [f"(Now: {self.now:%A} {spell(self.now)})", f"Records:\n{records}"]
        parts += [f"(Just before, I asked: {about.asked[:300]})"] if about else []
        parts += [reading.text[: intent.READ_CHARACTERS], f"({guidance})"]
        message = answer_prompt.turn(
            [],
            "\n\n".join(parts),
            terse=True,
            language=reading.language,
            instructions=list(reading.instructions.values()),
        )
        return Request(answer_prompt.for_reading(self.profile), (message,), self._max_tokens)


@dataclass(frozen=True)
class MaterialPlan(_Reader):
    """Pasted text that does not fit the context is worked through part by part."""

    def reply(self, steps: Sequence[Step]) -> Script:
        heard = self.reading.heard
        text = heard.text.replace(heard.owners_words, "", 1).lstrip(": ").strip()
        sample = text[:SAMPLE_CHARACTERS]
        tokens = self.carrier.count(prompt.plain(sample)) * len(text) // max(1, len(sample))
        is_reworked = intent.reworks_a_text(heard.owners_words)
        # Writing takes about three times as long as reading.
        if (work := tokens * (4 if is_reworked else 1)) > self.context.budget.whole:
            return self._too_long("That text", len(text.split()), work)
        room = self._room(self._worded)
        parts = self._parts(text, min(room, self._max_tokens * 2 // 3) if is_reworked else room)
        first, *further = map(self._worded, parts)
        return Script(self.earlier, request=first, further=tuple(further), is_writing=True)

    def _worded(self, part: str) -> Request:
        order = self.reading.heard.owners_words[: intent.READ_CHARACTERS]
        message = Message(
            "user", prompt.plain(f'(One part of a long text: """{part}""")\n\n{order}')
        )
        return Request(answer_prompt.for_writing(self.profile), (message,), self._max_tokens)


def is_too_long(reading: Reading, carrier: Carrier) -> bool:
    """Whether material came with it that one prompt cannot hold."""
    heard, size = reading.heard, carrier.describe().context
    if not heard.said.own or reading.skill or len(heard.text) < heard.max_tokens:
        return False
    most = size - min(heard.max_tokens, size // 2) - 4 * TEMPLATE_TOKENS
    return len(heard.text) > 20 * size or carrier.count(prompt.plain(heard.text)) > most


def _lines(shown: Sequence[Evidence]) -> Iterator[str]:
    for at, item in enumerate(shown):
        if item.heading and not (at and shown[at - 1].heading == item.heading):
            yield f"[{item.heading}]"
        yield item.line


def _lasting(seconds: float) -> str:
    if seconds < 90:
        return counted(round(seconds), "second")
    return (
        counted(round(seconds / 60), "minute")
        if seconds < 5400
        else counted(round(seconds / 3600), "hour")
    )
