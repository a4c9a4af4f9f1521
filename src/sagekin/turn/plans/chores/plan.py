"""A request for one chore or several. Each is outlined, filled in and done, or reported as not."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

import msgspec

from sagekin.actions.tools.files import finder
from sagekin.actions.tools.outline import FOLDER, Outline
from sagekin.actions.tools.protocol import ToolSpec
from sagekin.language.chores import Chore
from sagekin.language.languages import with_english_names
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Message, Request, Stock, ToolCall
from sagekin.turn.offers import OUTLINE
from sagekin.turn.plans import task_prompt
from sagekin.turn.plans.chores import guides
from sagekin.turn.plans.chores.contents import Query, Settings
from sagekin.turn.plans.chores.filing import OPEN, READ, TABLE, WRITE, Filing, kind_of_file
from sagekin.turn.plans.chores.mending import (
    mended,
    of_the_contents,
    of_the_newest,
    question_before,
)
from sagekin.turn.plans.chores.picking import choices_for
from sagekin.turn.plans.protocol import Choice, Plan, Script, Trace
from sagekin.turn.reading import Reading
from sagekin.turn.steps import Step

CHOICE_TOKENS, TEMPLATE_TOKENS, RESULT_CHARACTERS = 300, 8, 300
MOST_READ, MAY_ASK_OF_IT = 3, 0.3
Writer = Callable[[Trace, str, Sequence[str]], Plan]
"""Gives the plan that reads and writes text step by step, from a request and some notes on it."""
Work = Generator[Choice, None, None]


class ChorePlan(Plan):
    def __init__(
        self,
        trace: Trace,
        carrier: Carrier,
        specs: Sequence[ToolSpec],
        reading: Reading,
        chores: Sequence[Chore],
        writer: Writer,
        today: date,
        notes: Sequence[str],
    ) -> None:
        """`notes` go with each question: the turn before, a warning, standing instructions."""
        self._trace = replace(trace, chooser=carrier.describe().model)
        self._carrier = carrier
        self._specs = {spec.name: spec for spec in specs}
        self._reading = reading
        self._chores = chores
        self._writer = writer
        self._today = today
        self._notes = notes
        about, words = reading.about, reading.heard.owners_words
        self._spoken = (
            f"{about.asked} {about.answered[:RESULT_CHARACTERS]} {words}" if about else words
        )
        self._steps: Sequence[Step] = ()
        self._work = self._all()
        self._not_done: list[str] = []
        self._rest: list[ToolCall] = []
        self._telling: tuple[Plan, slice] | None = None
        """A plan that has read a document, and its steps. It has the last word."""

    @property
    def trace(self) -> Trace:
        return self._trace

    def next_call(self, steps: Sequence[Step]) -> Choice | None:
        self._steps = steps
        return next(self._work, None)

    def reply(self, steps: Sequence[Step]) -> Script:
        """The tools' results are written for the owner. Only a document needs the model's words."""
        script = Script(self._trace)
        if self._telling and steps[self._telling[1]]:
            script = replace(self._telling[0].reply(steps[self._telling[1]]), trace=self._trace)
        return replace(script, not_done=tuple(self._not_done), rest=tuple(self._rest))

    def _all(self) -> Work:
        """After a pause it goes on with the first chore that has no outline among the steps."""
        begun = [str(s.call.args.get("about")) for s in self._steps if s.call.name == OUTLINE]
        done = sum(any(e.startswith(self._about(chore)) for e in begun) for chore in self._chores)
        if done and self._chores[done - 1].kind == WRITE and not self._is_halted:
            last = max(at for at, step in enumerate(self._steps) if step.call.name == OUTLINE)
            yield from self._by_steps(self._chores[done - 1], [], last + 1)
        if (pause := self._reading.heard.pause) and self._steps[-1].status == "done":
            yield from self._made(pause.rest)
        if done and self._steps[-1].status == "failed":
            self._not_done.append(self._chores[done - 1].words)
        for at, chore in enumerate(self._chores[done:], done):
            if self._is_halted or self._not_done:  # A later chore may count on an earlier one.
                self._leave(chore.words)
                continue
            first = len(self._steps)
            yield from self._one(chore, self._chores[:at])
            made = [step for step in self._steps[first:] if step.call.name != OUTLINE]
            has_failed = made and made[-1].status == "failed" and len(self._chores) > 1
            if not self._is_halted and (has_failed or not made):
                self._not_done.append(chore.words)

    def _leave(self, what: str) -> None:
        is_waiting = self._steps[-1].status == "pending"
        self._not_done.append(what + " (once that is settled)" * is_waiting)

    @property
    def _is_halted(self) -> bool:
        last = self._steps[-1] if self._steps else None
        waits = last and (last.is_question or last.status not in {"done", "failed"})
        return bool(self._trace.stopped or waits)

    def _one(self, chore: Chore, earlier: Sequence[Chore]) -> Work:
        notes = list(self._notes)
        results = [step.text[:RESULT_CHARACTERS] for step in self._steps if step.speaks]
        if earlier:
            notes.append(f"(Before this: {earlier[-1].words}. {''.join(results[-1:])})")
        outline: Outline | None = Outline(FOLDER, {})
        if list(chore.chances) != ["machine"] or len(self._chores) > 1:
            outline = yield from self._outline(".", chore)
        if not outline:
            return
        filing = Filing.of(chore, self._spoken, outline, self._today, self._reading.reworded_from)
        if chore.kind == WRITE:
            notes += [f"(Files: {', '.join(filing.likeliest_files)})"] * bool(filing.files)
            yield from self._by_steps(chore, notes, len(self._steps))
            return
        for _ in range(2):  # A failure says what would work, so it is worth one more try.
            first, calls = len(self._steps), self._filed(filing, notes)
            if calls and calls[0].name == OPEN:
                yield from self._on_one_file(chore, str(calls[0].args.get("path")), notes)
                return
            calls = self._picked(calls, filing, outline)
            calls = [of_the_contents(of_the_newest(call, filing), filing) for call in calls]
            told = replace(filing, also_said=[*filing.also_said, *self._notes])
            if question := next(filter(None, (question_before(e, told) for e in calls)), ""):
                yield Choice(calls[0], self._trace, question, is_a_question=True)
                return
            yield from self._made(
                [call for call in calls if call not in [s.call for s in self._steps]]
            )
            made = self._steps[first:]
            if made and chore.chances.get(READ, 0) >= MAY_ASK_OF_IT:
                yield from self._read_found(chore, made[-1], notes)
            if len(calls) != 1 or [step.status for step in made] != ["failed"]:
                return
            notes = [*notes, f"(This failed: {made[-1].text[:RESULT_CHARACTERS]})"]

    def _read_found(self, chore: Chore, finding: Step, notes: Sequence[str]) -> Work:
        """A question that documents answer is not answered by their names."""
        found = finder.listed_in(finding.text) if finding.call.name == "find_files" else []
        if finding.status == "done" and 0 < len(found) <= MOST_READ:
            first = len(self._steps)
            yield from self._made([ToolCall("read_file", {"path": path}) for path in found])
            self._telling = (
                self._writer(self._trace, chore.words, notes),
                slice(first, len(self._steps)),
            )

    def _filed(self, filing: Filing, notes: Sequence[str]) -> list[ToolCall]:
        if path := filing.only_file():
            return [ToolCall(OPEN, {"path": path})]
        if not (offers := filing.offers(self._specs)):
            return []
        schema = task_prompt.grammar_of_several(offers, may_be_empty=True)
        reply = self._ask(guides.FILING, filing.listing, filing.chore, notes, schema)
        calls = task_prompt.chosen_together(reply)
        calls = list(filter(None, [task_prompt.chosen(reply)])) if calls is None else calls
        calls = calls[: filing.chore.clauses]  # It tends to go on to other files that it was shown.
        calls = [mended(call, filing) for at, call in enumerate(calls) if call not in calls[:at]]
        return [call for call in calls if call.name == "sort_files"][:1] or calls

    def _picked(
        self, calls: Sequence[ToolCall], filing: Filing, outline: Outline
    ) -> list[ToolCall]:
        """A set of files takes the place of the like calls on single ones that follow."""
        made = [step.call for step in self._steps if step.call.name != OUTLINE]
        before = made[-1] if made else None
        choices = choices_for(calls[0], filing, outline.groups, before) if calls else {}
        targets = {str(call.args.get("target", "")).rpartition("/")[0] for call in calls}
        if not choices or len(targets) > 1 or any(call.name != calls[0].name for call in calls):
            return list(calls)
        picked: ToolCall | None = next(iter(choices.values()))
        if len(choices) > 1:
            seen = "\n".join(f"- {each}" for each in choices)
            schema = task_prompt.object_of({"files": {"enum": list(choices)}})
            reply = self._ask(guides.PICKING, seen, filing.chore, (), schema)
            picked = next((it for said, it in choices.items() if _is_the_reply(said, reply)), None)
        if not picked:
            return [] if self._trace.stopped else list(calls)
        is_a_file = not str(calls[0].args.get("source", calls[0].args.get("path"))).endswith("/")
        return [picked] if is_a_file and picked != calls[0] else [picked, *calls[1:]]

    def _on_one_file(self, chore: Chore, path: str, notes: Sequence[str]) -> Work:
        kind = kind_of_file(path)
        if kind == READ or (chore.kind == READ and kind != TABLE):
            first = len(self._steps)
            yield Choice(ToolCall("read_file", {"path": path}), self._trace)
            self._telling = self._writer(self._trace, chore.words, notes), slice(first, first + 1)
        elif outline := (yield from self._outline(path, chore)):
            asked = (Query if kind == TABLE else Settings)(path, outline, chore.words)
            reply = self._ask(asked.guide, asked.seen, chore, notes, asked.schema)
            calls = []
            with suppress(msgspec.DecodeError, RecursionError):
                calls = asked.calls(msgspec.json.decode(reply))
            is_idle = calls == [ToolCall("table", {"path": path, "save_as": path})]
            if (calls or kind == TABLE) and not is_idle:
                yield from self._made(calls)
            else:  # Such as to remove a setting or to add a row, which are edits of the text.
                yield from self._by_steps(
                    chore, [*notes, f"(The file is {path})"], len(self._steps)
                )

    def _by_steps(self, chore: Chore, notes: Sequence[str], first: int) -> Work:
        plan = self._writer(self._trace, chore.words, notes)
        while choice := plan.next_call(self._steps[first:]):
            yield choice
        self._trace, self._telling = plan.trace, (plan, slice(first, len(self._steps)))

    def _made(self, calls: Sequence[ToolCall]) -> Iterator[Choice]:
        for at, call in enumerate(calls):
            if self._is_halted or (at and self._steps[-1].status == "failed"):
                self._leave(f"{call.name} {' '.join(map(str, call.args.values()))}")
                self._rest += [call] * (self._steps[-1].status == "pending")
            else:
                is_offered = call.name in self._specs
                yield Choice(
                    call, self._trace, "" if is_offered else f"{call.name[:64]} is not on offer."
                )

    def _outline(self, path: str, chore: Chore) -> Generator[Choice, None, Outline | None]:
        about = " ".join([self._about(chore), *self._reading.reworded_from])
        yield Choice(ToolCall(OUTLINE, {"path": path, "about": about}), self._trace)
        step = self._steps[-1]
        return msgspec.json.decode(step.text, type=Outline) if step.status == "done" else None

    def _about(self, chore: Chore) -> str:
        """The chore's own words come first, since a table takes the first period that is named."""
        said = f"{chore.words} {self._spoken.replace(chore.words, '', 1)}".strip()
        return with_english_names(said, self._reading.language) if self._reading.language else said

    def _ask(
        self, guide: Stock, seen: str, chore: Chore, notes: Sequence[str], schema: dict[str, object]
    ) -> str:
        text = prompt.plain(guides.asking("\n".join(filter(None, [seen, *notes])), chore.words))
        cost = self._carrier.count("\n".join([*(each.content for each in guide), text]))
        room = self._carrier.describe().context - cost - TEMPLATE_TOKENS * (len(guide) + 1)
        if room < CHOICE_TOKENS // 2:
            self._trace = replace(self._trace, stopped="it does not fit the model's context")
            return ""
        request, started = (
            Request(guide, (Message("user", text),), min(room, CHOICE_TOKENS), schema),
            time.perf_counter(),
        )
        self._trace = replace(self._trace, request=request)
        reply, ending = prompt.deliver(self._carrier, request)
        stopped = "" if ending.finish == "stop" else "the model's choice was cut off"
        self._trace = replace(
            self._trace, choices=(*self._trace.choices, ending), stopped=stopped
        ).timed(started)
        return "" if stopped else reply


def _is_the_reply(words: str, reply: str) -> bool:
    with suppress(msgspec.DecodeError, RecursionError):
        return bool(msgspec.json.decode(reply) == {"files": words})
    return False
