"""An answer from memory and the conversation, with no tools."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from sagekin.errors import InputError
from sagekin.language import questions
from sagekin.learning.policies import STRONGER
from sagekin.learning.routes import Router
from sagekin.learning.skills import cases
from sagekin.learning.skills.excerpt import fitted
from sagekin.memory import evidence
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Message, Request
from sagekin.record.identity.profile import Profile
from sagekin.turn.claims import RETOLD_CLAIM
from sagekin.turn.context import Context, Findings
from sagekin.turn.plans import answer_prompt
from sagekin.turn.plans.protocol import Carriers, Plan, Script, Trace
from sagekin.turn.reading import Reading
from sagekin.turn.scope import PLAN
from sagekin.turn.steps import Step

STRONGER_TIMES = 2.65
"""The evidence for the stronger model, beside that for the usual one."""
TEMPLATE_TOKENS = 12
"""An allowance for what a chat template puts around each message."""


@dataclass(frozen=True)
class AnswerPlan(Plan):
    """`earlier` is the trace of any plan that came before it in the turn, and did nothing."""

    earlier: Trace
    reading: Reading
    context: Context
    router: Router
    carriers: Carriers
    profile: Profile
    today: datetime
    in_vain: int = 0
    """How many steps only looked in the wrong place. They are not worth reporting."""

    @property
    def trace(self) -> Trace:
        return self.earlier

    def reply(self, steps: Sequence[Step]) -> Script:
        heard, trace, findings = self.reading.heard, self.trace, self.context.findings()
        if not trace.is_task(self.reading, steps):
            route = self.router.for_answer(
                self.reading.kind, findings.evidence, asks=bool(heard.said.asks)
            )
            trace = replace(trace, route=route)
        script = self._composed(trace, findings, self.carriers(trace.route))
        return replace(script, told=self.in_vain)

    def first_prompt(self) -> Request | None:
        return self.reply(()).request

    def _composed(self, trace: Trace, findings: Findings, carrier: Carrier) -> Script:
        """The message must fit the context. Then comes the evidence, and then the newest turns."""

        def cost(*contents: str) -> int:
            return carrier.count("\n".join(contents)) + TEMPLATE_TOKENS * len(contents)

        reading, heard, size = self.reading, self.reading.heard, carrier.describe().context
        is_chat = any(item.is_dialogue for item in findings.evidence[:1])
        judged = [item.judgement for item in findings.evidence if item.judgement is not None]
        # No record states where one lived in 2023, or before a move. That follows from the dates.
        is_by_date = reading.scope.period or questions.has_a_bound(reading.text)
        is_thin = max(judged, default=0) < 0 and not (reading.language or is_by_date)
        # In a chat the answer is spread out, and a short reply leaves most of it behind.
        advice = answer_prompt.IN_DETAIL if is_chat else answer_prompt.THIN * is_thin
        prefix, worded = self._prefix(carrier), self._wording(advice)
        max_tokens, bare = min(heard.max_tokens, size // 2), worded([]).content
        room = size - max_tokens - cost(*(message.content for message in prefix))
        # No tokenizer packs 20 characters into a token on average, so spare it the huge ones.
        if len(bare) > 20 * size or (room := room - cost(bare)) < 0:
            raise InputError(
                f"That message ({len(heard.text):,} characters) does not fit the model's context "
                f"of {size:,} tokens. It is in memory now, so ask a short question about it."
            )
        times = STRONGER_TIMES if trace.route.name == STRONGER else 1
        budget = int(self.context.budget.look_up * times)
        shown = evidence.pack(
            findings.evidence, lambda line: carrier.count(prompt.plain(line)), budget, room
        )
        lines = evidence.lines(shown)
        room -= cost(prompt.plain("\n".join([*lines, _hint(reading, lines, advice)])))
        # A skill was tried on single questions, so it sees only a turn that is referred to.
        history = list(filter(None, [reading.about]) if reading.skill else reading.history)
        if reading.scope.is_asked_anew:  # Or a small model repeats its last figure.
            history = []
        lent = list(heard.lent)
        while True:
            past = [message for pair in [*lent, *(e.messages for e in history)] for message in pair]
            if not past or cost(*(message.content for message in past)) <= room:
                break
            del (history or lent)[0]
        is_writing = bool(reading.wants_writing or reading.skill)
        messages = (*past, worded(lines))
        return Script(
            trace,
            request=Request(prefix, messages, max_tokens),
            example_names=answer_prompt.example_names(self.profile, messages)
            if reading.is_personal and not is_writing
            else frozenset(),
            is_writing=is_writing,
            claim_limit=RETOLD_CLAIM
            if is_writing or (reading.is_personal and shown)
            else Script.claim_limit,
            findings=findings,
            shown=tuple(shown),
            history=tuple(history),
            lent=2 * len(lent),
            review=partial(self.context.review, shown, history),
        )

    def _prefix(self, carrier: Carrier) -> tuple[Message, ...]:
        if loaded := self.reading.skill:
            # It is sent as it was on trial, or what was measured of it would not hold here.
            return cases.messages(fitted(loaded.skill, carrier, 2, self.reading.text), "")[:1]
        if self.reading.wants_writing:
            return answer_prompt.for_writing(self.profile)
        return answer_prompt.prefix(self.profile)

    def _wording(self, advice: str) -> Callable[[Sequence[str]], Message]:
        """Gives the last message of the prompt, from the lines of evidence that it is to hold."""
        reading = self.reading
        is_plain = not (reading.skill or reading.wants_writing)
        is_dated = is_plain or (reading.wants_writing and reading.heard.said.own is None)
        return lambda lines: answer_prompt.turn(
            lines,
            text=reading.in_full,
            now=self.today if is_dated and not reading.skill else None,
            personal=is_plain and reading.is_personal,
            terse=not is_plain,
            hint=_hint(reading, lines, advice) if is_plain else "",
            language=reading.language if is_plain else "",
            instructions=list(reading.instructions.values()),
        )


def _hint(reading: Reading, lines: Sequence[str], advice: str) -> str:
    """`advice` is for a question about the owner that gives no cause for doubt."""
    if reading.is_only_a_remark:
        return answer_prompt.REMARK
    if not reading.is_personal:
        return answer_prompt.PLAN if reading.scope.kind == PLAN else ""
    # A small model takes any appointment for the dentist's, but heeds a word of doubt.
    phrase = "" if reading.language else questions.half_found(reading.scope.question, lines)
    if not phrase and advice == answer_prompt.THIN:
        lacking = questions.not_found(reading.scope.question, lines)
        return f"{answer_prompt.DOUBT.format(lacking)} {advice}" if lacking else advice
    return answer_prompt.DOUBT.format(phrase) if phrase else advice
