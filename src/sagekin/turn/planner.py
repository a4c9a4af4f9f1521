"""The step `decide`: which kind of plan handles a message, and what it is given."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from sagekin.actions.tools.protocol import BUILT_IN, ToolSpec
from sagekin.language import marks, verbs
from sagekin.language.chores import chores_in
from sagekin.language.intent import SURE
from sagekin.learning import demonstrations
from sagekin.learning.demonstrations import Precedents
from sagekin.learning.episodes import PastTask
from sagekin.learning.policies import PROCEDURE
from sagekin.learning.procedures.repertoire import LearnedProcedure
from sagekin.learning.routes import Route, Router
from sagekin.learning.skills.excerpt import fitted
from sagekin.learning.skills.resources import located
from sagekin.memory import documents
from sagekin.memory.tables.results import Result
from sagekin.models.carriers.protocol import DEFAULT_CONTEXT, Carrier, ToolCall
from sagekin.models.encoders import Embedder
from sagekin.record.events import is_foreign
from sagekin.record.home import Home
from sagekin.turn import triage
from sagekin.turn.context import Context
from sagekin.turn.gathering import Selection
from sagekin.turn.offers import (
    CHANGING,
    FILES,
    OPERATIONS,
    OUTLINE,
    for_chores,
)
from sagekin.turn.plans import statement
from sagekin.turn.plans.answer import AnswerPlan
from sagekin.turn.plans.chores import routing
from sagekin.turn.plans.chores.plan import ChorePlan
from sagekin.turn.plans.everyday.plan import EverydayPlan
from sagekin.turn.plans.everyday.surroundings import surroundings
from sagekin.turn.plans.fallback import Fallback
from sagekin.turn.plans.inquiry.plan import InquiryPlan
from sagekin.turn.plans.itself import Itself
from sagekin.turn.plans.long_read import MaterialPlan, SurveyPlan, is_too_long
from sagekin.turn.plans.order import OrderPlan, Orders
from sagekin.turn.plans.procedure import ProcedurePlan
from sagekin.turn.plans.protocol import Carriers, Plan, Trace
from sagekin.turn.plans.restating import RestatingPlan
from sagekin.turn.plans.selection import ResultPlan, SelectionPlan
from sagekin.turn.plans.statement import Pending, Statement
from sagekin.turn.plans.task import SEARCH, Opening, TaskPlan, tokens_for
from sagekin.turn.plans.task_prompt import Example
from sagekin.turn.reading import Reading
from sagekin.turn.steps import Step

TOOLS_SHARE = 0.4
"""Of a model's context."""
COMMONEST = ("remind", "agenda", "cancel", "list_add", "list_read", "calculate")
RESULT_CHARACTERS = 200
"""Of each result in an example."""
Match = tuple[LearnedProcedure, dict[str, str]]
"""A procedure that a request calls for, with the values of its slots."""


@dataclass(frozen=True)
class Planner:
    home: Home
    carriers: Carriers
    specs: Callable[[], Sequence[ToolSpec]]
    router: Router
    orders: Orders
    find_procedure: Callable[[str], Match | None]
    past_tasks: Callable[[], Sequence[PastTask]]
    encoder: Callable[[], Embedder | None]
    pending: Callable[[], Sequence[Pending]]
    brief: Callable[[], Statement]
    itself: Itself
    names_a_list: Callable[[str], bool]
    """Whether a request is for a list that the workspace holds."""
    list_meant: Callable[[str, str], str]
    withheld: Collection[str]
    """The built-in tools of the parts that are switched off."""

    def decide(self, reading: Reading, context: Context) -> Plan:
        """The first kind that fits. A plan that comes to nothing gives way to the next."""
        heard, record = reading.heard, self.home.record
        if reading.is_order:
            return OrderPlan(self.orders, heard)
        if reading.is_recap:
            return statement.recap(record, reading, self.pending(), self.orders)
        if triage.asks_about_today(reading, record.clock().date()):
            return statement.BriefingPlan(self.brief)
        if failing := reading.failing:
            carrier = self.carriers(Route())
            inquiry = InquiryPlan(record, carrier, failing, heard.event.seq, self.home.workspace())
            return Fallback(inquiry, partial(self._answer_if_idle, reading, context))
        match, offered = self._procedure(reading), reading.offered.names
        if not match and (plan := self.itself.plan(reading, context)):
            return plan
        if not match and triage.crosses_languages(reading, context):
            return self._in_english(reading, context)
        if not match and triage.is_for_a_file(reading, context, self.home.workspace()):
            offered = (*FILES, *for_chores(heard.owners_words))
        elif not match and triage.is_for_memory(
            reading, context, self.home.workspace(), self.names_a_list
        ):
            return self._answer(reading, context, Trace("answer"))
        if triage.only_asks(reading):
            offered = tuple(name for name in offered if name not in CHANGING)  # It only asks.
        if match:
            offered += tuple(step.tool for step in match[0].procedure.steps)
        if not (offered or (triage.may_need_a_tool(reading) and self._is_capable(Route()))):
            if reading.is_surely("unable") and triage.is_beyond_us(reading, context):
                return statement.unable(reading)
            return self._answer(reading, context, Trace("answer"))
        begun = heard.pause.route if heard.pause else ""
        route = self.router.for_task(reading.kind, match[0].seq if match else None, begun)
        trace = Trace("task", tuple(dict.fromkeys(offered)), route)
        if match and route.name == PROCEDURE:
            procedure = ProcedurePlan(trace, *match, self.home.workspace(), record.clock().date())
            return Fallback(procedure, partial(self._task_if_needed, reading, context))
        if triage.is_everyday(reading, trace) and not self._is_capable(route):
            return self._everyday(reading, context, trace)
        return self._chores(reading, context, trace) or self._task(reading, context, trace)

    def only_answer(self, reading: Reading, context: Context) -> Plan:
        """A plan that calls nothing, and records nothing."""
        return self._answer(reading, context, Trace("answer"))

    # Answers

    def _answer(self, reading: Reading, context: Context, trace: Trace) -> Plan:
        profile, today = self.home.profile(), self.home.record.clock()
        gathered = context.gathered()
        if isinstance(gathered, Result):
            return ResultPlan(gathered, reading, context, trace)
        if isinstance(gathered, Selection):
            plan = SelectionPlan(
                reading, context, gathered, self.carriers(Route()), today.date(), trace
            )
            return Fallback(plan, partial(self._answer_without_a_table, reading, context))
        if gathered:
            trace = replace(trace, plan="reading")
            carrier = self.carriers(trace.route)
            return SurveyPlan(trace, reading, context, carrier, profile, gathered, today)
        if reading.heard.said.own and is_too_long(reading, carrier := self.carriers(trace.route)):
            return MaterialPlan(replace(trace, plan="reading"), reading, context, carrier, profile)
        return AnswerPlan(trace, reading, context, self.router, self.carriers, profile, today)

    def _in_english(self, reading: Reading, context: Context) -> Plan:
        plan = RestatingPlan(reading, self.carriers(Route()))

        def afterwards(trace: Trace, steps: Sequence[Step]) -> Plan:
            if not plan.english:
                return self._answer(reading, context, trace)
            anew = reading.in_english(plan.english, self.home.record.clock().date())
            return self._answer(anew, context.for_question(anew), trace)

        return Fallback(plan, afterwards)

    def _answer_without_a_table(
        self, reading: Reading, context: Context, trace: Trace, steps: Sequence[Step]
    ) -> Plan | None:
        if not trace.gave_way:
            return None
        return self._answer(
            reading, context.without_a_table(), replace(trace, plan="answer", gave_way="")
        )

    def _answer_if_idle(
        self, reading: Reading, context: Context, trace: Trace, steps: Sequence[Step]
    ) -> Plan | None:
        """So that offering tools by mistake costs only time."""
        if any(step.asks or (step.act and _is_more_than_a_look(step)) for step in steps):
            return None
        if reading.meaning.kind == "unable" and triage.is_beyond_us(reading, context):
            return statement.unable(reading)
        return self._answer(reading, context, trace)

    # Procedures

    def _procedure(self, reading: Reading) -> Match | None:
        heard = reading.heard
        match = self.find_procedure(heard.text) if heard.is_all_the_owners else None
        tools = {step.tool for step in match[0].procedure.steps} if match else set()
        return match if tools.isdisjoint(reading.offered.distrusted) else None

    def _task_if_needed(
        self, reading: Reading, context: Context, trace: Trace, steps: Sequence[Step]
    ) -> Plan | None:
        """A procedure that gave way before any step failed is not to blame for what follows."""
        if not trace.gave_way:
            return None
        route = trace.route
        if all(step.status != "failed" for step in steps):
            route = self.router.for_task(reading.kind, None, route.name)
        learned = (*trace.learned, f"The procedure gave way to the model: {trace.gave_way}")
        trace = Trace("task", trace.offered, route, procedure=trace.procedure, learned=learned)
        return self._task(reading, context, trace)

    # Tasks

    def _everyday(self, reading: Reading, context: Context, trace: Trace) -> Plan:
        specs = [spec for spec in self.specs() if spec.name in trace.offered]
        found = replace(self._precedents(reading, specs), example=None)
        around = surroundings(self.home.record, reading, self.pending())
        around = replace(around, warning=found.warning, list_meant=self.list_meant)
        trace = _going_by(found, trace)
        plan = EverydayPlan(trace, self.carriers(trace.route), specs, reading, around)

        def afterwards(ended: Trace, steps: Sequence[Step]) -> Plan | None:
            # A message that names a file, and sets nothing, is about that file after all.
            if ended.gave_way or (not steps and marks.has_path(reading.heard.owners_words)):
                return self._task(reading, context, replace(ended, gave_way=""))
            is_done = steps and not any(step.asks for step in steps)
            if is_done and (
                triage.also_asks(reading, context) or self._notes_add_to(reading, steps)
            ):
                profile, today = self.home.profile(), self.home.record.clock()
                return AnswerPlan(
                    ended, reading, context, self.router, self.carriers, profile, today
                )
            return self._answer_if_idle(reading, context, ended, steps)

        return Fallback(plan, afterwards)

    def _notes_add_to(self, reading: Reading, steps: Sequence[Step]) -> bool:
        """The agenda knows only reminders, but the owner's notes may also speak of a day ahead."""
        record, period = self.home.record, reading.scope.period
        if not period or any(step.call.name != "agenda" for step in steps):
            return False
        ahead = replace(period, first=max(period.first, record.clock().date() + timedelta(1)))
        with record.reading() as db:
            seqs = documents.during(db, ahead, reading.heard.event.seq)
            return ahead.first <= ahead.last and bool(documents.places(db, seqs))

    def _chores(self, reading: Reading, context: Context, trace: Trace) -> Plan | None:
        """None for a request that is better taken step by step, or for a model that can do so."""
        heard, offered, carrier = reading.heard, set(trace.offered), self.carriers(trace.route)
        if offered.isdisjoint(OPERATIONS) or offered - triage.KNOWN_TOOLS or "fetch" in offered:
            return None
        if reading.skill or not heard.is_all_the_owners or marks.has_command(heard.text):
            return None
        if self._is_capable(trace.route) or carrier.describe().context < DEFAULT_CONTEXT:
            return None
        chores = chores_in(heard.owners_words)
        is_a_command = reading.meaning.kind == "command" and chores[0].kind != "machine"
        is_begun = any(step.call.name in OPERATIONS for step in heard.steps)
        if is_a_command and not (OUTLINE in offered and chores[0].chance >= SURE):
            return None
        if not (
            is_begun if heard.steps else routing.needs_an_outline(chores, self.home.workspace())
        ):
            return None

        def writer(trace: Trace, words: str, notes: Sequence[str]) -> Plan:
            return self._by_steps(reading, trace, words, notes)

        specs, today = (
            [s for s in self.specs() if s.name in offered],
            self.home.record.clock().date(),
        )
        found = replace(self._precedents(reading, specs), example=None)
        notes = self._notes(reading, [], carrier, found.warning)
        if reading.instructions:
            notes.append(f"(My standing instructions: {' '.join(reading.instructions.values())})")
        plan = ChorePlan(
            _going_by(found, trace), carrier, specs, reading, chores, writer, today, notes
        )
        is_a_change = reading.is_surely("files") and chores[0].kind not in {"read", "table"}
        is_an_order = len(chores) > 1 or (is_a_change and not heard.said.asks)

        def afterwards(ended: Trace, steps: Sequence[Step]) -> Plan | None:
            if triage.has_looked_in_vain(reading, context, steps):
                profile, now = self.home.profile(), self.home.record.clock()
                return AnswerPlan(
                    ended, reading, context, self.router, self.carriers, profile, now, len(steps)
                )
            return None if is_an_order else self._answer_if_idle(reading, context, ended, steps)

        return Fallback(plan, afterwards)

    def _task(self, reading: Reading, context: Context, trace: Trace) -> Plan:
        task = self._by_steps(reading, trace)
        return Fallback(task, partial(self._answer_if_idle, reading, context))

    def _by_steps(
        self, reading: Reading, trace: Trace, part: str = "", notes: Sequence[str] = ()
    ) -> Plan:
        """`part` is what it is to do of the request, if not all."""
        heard, about, carrier = reading.heard, reading.about, self.carriers(trace.route)
        every, is_unlikely = self.specs(), not trace.offered
        if self._is_capable(trace.route):
            trace = replace(trace, offered=self._widened(trace.offered, every, carrier))
        specs = [spec for spec in every if spec.name in {*trace.offered, SEARCH}]
        if not self._is_capable(trace.route):
            specs = [spec for spec in specs if spec.name not in OPERATIONS]
        found = self._precedents(reading, specs)
        opening = Opening(
            text=part or heard.fenced,
            orders=part or heard.owners_words,
            workspace=self.home.workspace(),
            notes=list(
                dict.fromkeys([*self._notes(reading, specs, carrier, found.warning), *notes])
            ),
            instructions=list(reading.instructions.values()),
            example=_example(found.example) if found.example else None,
            max_tokens=heard.max_tokens,
            spoken=f"{about.asked} {about.answered} {heard.text}" if about else heard.text,
            is_unlikely=is_unlikely,
        )
        return TaskPlan(_going_by(found, trace), carrier, self.home.profile(), specs, opening)

    def _widened(
        self, offered: Sequence[str], specs: Sequence[ToolSpec], carrier: Carrier
    ) -> tuple[str, ...]:
        """A capable model chooses well among many, so it gets every built-in tool that fits."""
        costs = {spec.name: tokens_for(spec) for spec in specs if spec.source == BUILT_IN}
        names = list(offered)
        room = TOOLS_SHARE * carrier.describe().context - sum(costs.get(n, 0) for n in names)
        for name in dict.fromkeys([*COMMONEST, *costs]):
            if (
                name in costs
                and name not in {*names, *self.withheld, SEARCH}
                and costs[name] < room
            ):
                names.append(name)
                room -= costs[name]
        return tuple(names)

    def _is_capable(self, route: Route) -> bool:
        return self.carriers(route).describe().native_tools

    def _notes(
        self, reading: Reading, specs: Sequence[ToolSpec], carrier: Carrier, warning: str
    ) -> list[str]:
        notes = [reading.about.note] if reading.about else []
        if skill := reading.skill and reading.skill.skill:
            how = located(skill, fitted(skill, carrier, 4, reading.text))
            notes.append(f"(How to do it:\n{how})")
        if any(map(_wants_a_path, specs)):
            notes.append(f"(The workspace is {self.home.workspace()})")
        return [*notes, f"({warning})"] if warning else notes

    def _precedents(self, reading: Reading, specs: Sequence[ToolSpec]) -> Precedents:
        usable = self._usable_precedents(reading, specs)
        return demonstrations.precedents(self.home.record, reading.heard.text, usable, self.encoder)

    def _usable_precedents(self, reading: Reading, specs: Sequence[ToolSpec]) -> list[PastTask]:
        """One that read foreign words taints, so it is left out if that could void a grant."""
        if not reading.stands_alone:
            return []
        heard, offered = reading.heard, {spec.name for spec in specs}
        lasting = "delete_file" in verbs.changes_asked(heard.text) or any(
            spec.effect in {"command", "outward"} for spec in specs
        )
        return [
            each
            for each in self.past_tasks()
            if each.seq < heard.event.seq and not (lasting and is_foreign(each.origin))
            if offered.issuperset(step.tool for step in each.episode.deeds)
        ]


def _is_more_than_a_look(step: Step) -> bool:
    return step.call.name != OUTLINE or step.status != "done"


def _going_by(found: Precedents, trace: Trace) -> Trace:
    named = {}
    if found.example:
        named[f"Example #{found.example.seq}: {found.example.episode.request}"] = found.example.seq
    if found.warned_by:
        named[f"Warning #{found.warned_by}: {found.warning}"] = found.warned_by
    return replace(
        trace, drawn_on=(*trace.drawn_on, *named.values()), learned=(*trace.learned, *named)
    )


def _example(past: PastTask) -> Example:
    steps = [
        (ToolCall(step.tool, step.args), step.result[:RESULT_CHARACTERS].strip() or "…")
        for step in past.episode.deeds
        if not step.failed
    ]
    return Example(past.episode.request, steps)


def _wants_a_path(spec: ToolSpec) -> bool:
    """Another program's tools do not start their paths in the workspace unasked."""
    names = " ".join(spec.parameters.get("properties", ()))
    return spec.source != BUILT_IN and any(word in names for word in ("path", "dir", "repo"))
