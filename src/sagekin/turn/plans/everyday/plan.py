"""A request about reminders, lists or sums: the model fills in all of a family's calls at once."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sagekin.actions.tools.protocol import ToolSpec
from sagekin.language import intent
from sagekin.language.excerpts import excerpt
from sagekin.language.intent import SURE, VERY_SURE
from sagekin.language.times.schedules import is_readable
from sagekin.language.words import content_terms
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Offer, Request, ToolCall
from sagekin.turn.offers import FAIR_CHANCE
from sagekin.turn.plans import task_prompt
from sagekin.turn.plans.everyday import grounding, guides
from sagekin.turn.plans.everyday.parts import (
    LOOKS,
    Part,
    by_guide,
    overlooked,
    surely,
    tools_for,
    undone,
)
from sagekin.turn.plans.everyday.surroundings import Surroundings
from sagekin.turn.plans.protocol import Choice, Plan, Script, Trace
from sagekin.turn.reading import Reading
from sagekin.turn.steps import Step

CHOICE_TOKENS, TEMPLATE_TOKENS = 400, 8
MATERIAL_CHARACTERS = 1600
ANSWER_WORDS = 4
"""A message this short, after a question, is its answer."""
MOST_REQUESTS = 3


class EverydayPlan(Plan):
    def __init__(
        self,
        trace: Trace,
        carrier: Carrier,
        specs: Sequence[ToolSpec],
        reading: Reading,
        around: Surroundings,
    ) -> None:
        self._shown = dict(filter(None, [around.earlier, around.reminder]))
        self._trace = replace(
            trace, chooser=carrier.describe().model, drawn_on=(*trace.drawn_on, *self._shown)
        )
        self._carrier = carrier
        self._offers = [Offer(each.name, each.description, each.parameters) for each in specs]
        self._reading = reading
        self._around = around
        about, text = reading.about, reading.heard.text
        self._spoken = f"{about.asked} {about.answered} {text}" if about else text
        self._earlier = around.earlier[1] if around.earlier else ""
        self._calls: list[ToolCall] | None = None
        self._as_given: list[ToolCall] = []
        """The model's last calls, with all the words that it copied."""

    @property
    def trace(self) -> Trace:
        return self._trace

    def next_call(self, steps: Sequence[Step]) -> Choice | None:
        """One call's failure does not stop the others. A task that resumes skips those it made."""
        if steps and steps[-1].status == "pending":
            return None
        if self._calls is None:
            started = time.perf_counter()
            try:
                self._calls = self._planned()
            finally:
                self._trace = self._trace.timed(started)
            for step in steps:
                made = [call for call in self._calls if call.name == step.call.name]
                self._calls = [call for call in self._calls if call not in made[:1]]
        if not self._calls:
            return None
        call = self._calls.pop(0)
        is_offered = call.name in self._trace.offered
        objection = "" if is_offered else f"{call.name[:64]} is not on offer."
        return Choice(call, self._trace, objection, self._lent_nothing(call), saw_results=False)

    def reply(self, steps: Sequence[Step]) -> Script:
        """These tools' results are written for the owner, so the report says it all."""
        return Script(self._trace)

    def first_prompt(self) -> Request | None:
        return self._request(self._openings()[0])

    def _planned(self) -> list[ToolCall]:
        """The model sees to the first request and forgets the rest, so that is put to it alone."""
        words, calls = self._reading.heard.owners_words, list[ToolCall]()
        for part in self._openings():
            if latest := self._ask(part):
                break
        calls += latest
        for _ in range(MOST_REQUESTS - 1):
            further = overlooked(words, self._as_given) if latest else None
            if self._trace.gave_way or not further:
                break
            earlier = f"{self._earlier} {further.earlier}".strip()
            latest, words = self._ask(replace(further, earlier=earlier)), further.words
            calls += latest
        if not self._trace.gave_way and (missed := undone(self._reading.heard.owners_words, calls)):
            gone = [item for call in calls for item in call.args.get("items", ())]
            if more := grounding.without_items(self._ask(missed), gone):
                calls = [*(call for call in calls if call.name not in LOOKS), *more]
        return grounding.without_padding(calls, may_ask=True)

    def _openings(self) -> list[Part]:
        """The guides to try on the whole message, until one of them finds a request in it."""
        reading, words = self._reading, self._reading.heard.owners_words
        chances = by_guide(reading.meaning.chance)
        ranked = sorted(chances, key=lambda guide: -chances[guide])
        tried = [guide for guide in ranked if chances[guide] >= FAIR_CHANCE]
        before = [guide for guide in ranked if self._around.last_tool in guide.arguments][:1]
        is_new = chances[ranked[0]] >= (VERY_SURE if reading.about else FAIR_CHANCE)
        if before and (self._answers() or not is_new):
            return [Part(words, before[0], self._earlier, may_ask=bool(reading.about))]
        sure = [guide for part in intent.parts_of(words) if (guide := surely(part))]
        return [
            Part(words, guide, self._earlier, may_ask=chances[guide] >= SURE or guide in sure)
            for guide in dict.fromkeys([*sure[:1], *tried] or ranked[:1])
        ]

    def _answers(self) -> str:
        """The tool whose question the message answers, if it is no new request."""
        about, words = self._reading.about, self._reading.heard.owners_words
        if not (about and about.asking):
            return ""
        kind = self._reading.meaning.kind
        if kind == "cancel" and about.asking != kind and self._reading.is_surely(kind):
            return ""  # To go on with the request that it asked about would do the opposite.
        is_other = (guide := surely(words)) and about.asking not in guide.arguments
        is_short = len(words.split()) <= ANSWER_WORDS and not is_other
        is_a_time = about.asking in grounding.TIMED and is_readable(words)
        return about.asking if self._reading.meaning.is_follow_up or is_short or is_a_time else ""

    def _ask(self, part: Part) -> list[ToolCall]:
        if not (request := self._request(part)):
            self._trace = replace(self._trace, stopped="it does not fit the model's context")
            return []
        self._trace = replace(self._trace, request=request)
        reply, ending = prompt.deliver(self._carrier, request)
        self._trace = replace(self._trace, choices=(*self._trace.choices, ending))
        if ending.finish != "stop":
            self._trace = replace(self._trace, stopped="the model's choice was cut off")
            return []
        if (calls := task_prompt.chosen_together(reply)) is None:
            # The server ignored the grammar, so further calls must be asked for one at a time.
            calls = list(filter(None, [task_prompt.chosen(reply)]))
            self._trace = replace(self._trace, gave_way="one call at a time" if calls else "")
        self._as_given = calls
        calls = [grounding.grounded(each, self._spoken, part.earlier) for each in calls]
        if about := self._reading.about:
            calls = [grounding.with_only_the_new_time(c, part.words, about.answered) for c in calls]
        calls = [grounding.on_the_list(each, part.words, self._around.list_meant) for each in calls]
        if intent.chance_of("remainder", part.words) >= SURE:
            calls = grounding.as_exceptions(calls)
        return grounding.without_padding(calls, may_ask=part.may_ask or bool(self._trace.gave_way))

    def _request(self, part: Part) -> Request | None:
        reading, guide = self._reading, part.guide
        names = {self._answers()} & guide.arguments.keys() or tools_for(part)
        is_new = not reading.about and reading.meaning.chance("reminder") >= VERY_SURE
        follows_one = self._around.last_tool and not is_new
        if guide is guides.REMINDERS and (self._around.reminder or follows_one):
            # Words alone may not show that a reminder is meant to be moved, and not set again.
            names = names if self._answers() else {*names, "reschedule"}
        may_be_new = reading.meaning.in_any_part("reminder") >= FAIR_CHANCE
        if reading.about and reading.is_surely("move") and not may_be_new and "reschedule" in names:
            names = {*names} - {"remind"}  # Or it sets a second one, and leaves the first.
        if set(names).isdisjoint(self._trace.offered):
            names = set(guide.arguments)
        quotable, is_english = f"{part.earlier} {self._spoken}", not reading.language
        offers = [
            guide.narrowed(grounding.for_the_model(each, quotable, is_english=is_english))
            for each in self._offers
            if each.name in names
        ]
        instructions = list(reading.instructions.values())
        message = task_prompt.opening(self._wording(part), (), (), instructions)
        texts = [each.content for each in (*guide.prefix, message)]
        cost = self._carrier.count("\n".join(texts)) + TEMPLATE_TOKENS * len(texts)
        room = min(CHOICE_TOKENS, self._carrier.describe().context - cost)
        only_looks = LOOKS.issuperset(names)
        grammar = task_prompt.grammar_of_several(offers, may_be_empty=not only_looks)
        return Request(guide.prefix, (message,), room, grammar) if room > TEMPLATE_TOKENS else None

    def _wording(self, part: Part) -> str:
        heard, about, reminder = self._reading.heard, self._reading.about, self._around.reminder
        is_whole = part.words == heard.owners_words
        lines = [excerpt(heard.fenced if is_whole else part.words, (), MATERIAL_CHARACTERS)]
        lines += [about.note] if about and is_whole else []
        lines += [f"(Just before, I said: {part.earlier})"] if part.earlier else []
        if reminder and part.guide is guides.REMINDERS:
            lines.append(f"(Already set: {reminder[1]})")
        return "\n".join(lines + ([f"({self._around.warning})"] if self._around.warning else []))

    def _lent_nothing(self, call: ToolCall) -> tuple[int, ...]:
        """Forgetting the turn before should not take with it a reminder that only followed it."""
        about = self._reading.about
        shown: Mapping[int, str] = self._shown
        if about and not about.asking:
            shown = {**shown, about.seq: about.note}
        kept = " ".join(
            str(call.args.get(name, ""))
            for name in ("text", "which", "items", "list", "expression")
        )
        borrowed = set(content_terms(kept)) - set(content_terms(self._reading.heard.text))
        return tuple(seq for seq, text in shown.items() if borrowed.isdisjoint(content_terms(text)))
