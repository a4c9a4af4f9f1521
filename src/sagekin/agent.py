"""The loop that every message goes through, and the public Agent."""

import re
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

from sagekin import turns
from sagekin.dream import Dream, DreamReport
from sagekin.errors import InputError, ModelError, SagekinError
from sagekin.home import Home, checked_text
from sagekin.memory import citations, evidence, instructions, questions
from sagekin.memory.evidence import Evidence
from sagekin.memory.facts import OWNER
from sagekin.memory.notes import Said
from sagekin.memory.periods import spell
from sagekin.reasoning import prompt
from sagekin.reasoning.carriers.protocol import Ending, Request
from sagekin.record import Draft, Event
from sagekin.turns import Answer, Exchange, Explanation, Recalled, Reply, Usage

PARTS = ("memory", "facts")
REPLY_TOKENS = 512
EVIDENCE_TOKENS = 170
"""With the question and the turn before it, this keeps a prompt under 250 uncached tokens."""
TEMPLATE_TOKENS = 12
"""An allowance for what a chat template puts around each message."""
_ABOUT_TIME = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|ago|now|date|day|week|month|year|old|how long|yet"
    r"|next|upcoming|soon|still)s?\b",
    re.I,
)


@dataclass
class Turn:
    """What the steps of the loop hand to one another."""

    heard: Event
    said: Said
    without: frozenset[str]
    max_tokens: int
    started: float = field(default_factory=time.perf_counter)
    history: list[Exchange] = field(default_factory=list)
    instructions: dict[int, str] = field(default_factory=dict)
    recalled: list[Evidence] = field(default_factory=list)
    shown: list[Evidence] = field(default_factory=list)
    personal: bool = False
    text: str = ""
    ending: Ending = field(init=False)
    model_seconds: float = 0.0
    failure: ModelError | None = None


class Agent(Home):
    """A home with a model to speak for it. Get one from `Agent.open`."""

    def ask(
        self,
        text: str,
        *,
        without: Collection[str] = (),
        new: bool = False,
        max_tokens: int = REPLY_TOKENS,
        on_text: Callable[[str], object] = lambda piece: None,
    ) -> Answer:
        """Answer a message. `new` starts a conversation, and `on_text` streams the reply.

        The message is kept whatever happens next. Ctrl-C ends the reply, and keeps that too.
        """
        turn = self._observe(text, checked_parts(without), new, max_tokens)
        try:
            self._recall(turn)
            request = self._compose(turn)
            self._decide(turn, request, on_text)
            return self._witness(turn, request)
        except SagekinError as error:
            error.add_note(f"Your message is kept as #{turn.heard.seq}.")
            raise

    def warm_up(self) -> None:
        """Fetch and load the embedded model and its prefix, so that the first reply need not."""
        if self.model.scheme == "embedded":
            prefix = prompt.prefix(self.profile.name, self.profile.persona)
            self.carrier.generate(Request(prefix, (prompt.turn([], "Hi"),), 1), lambda piece: None)

    def why(self, seq: int | None = None) -> Explanation:
        """What was recalled and sent for a reply: the last one, unless `seq` names another."""
        return turns.explain(self.record, self.index, seq)

    def dream(self, *, minutes: float = 5, steps: int | None = None) -> DreamReport:
        """Consolidate: draw facts from new records and digest past conversations."""
        return Dream(self.record, lambda: self.carrier).run(60 * minutes, steps)

    def _observe(self, text: str, without: frozenset[str], new: bool, max_tokens: int) -> Turn:
        if max_tokens < 1:
            raise InputError("A reply needs a limit of at least 1 token.")
        with self.record.writing():
            thread = turns.thread_for(self.record, new=new)
            said = Said(text=checked_text(text), speaker=OWNER, thread=thread, source="chat")
            heard = self.record.add(Draft(said, "owner"))
            instructions.adopt(self.record, heard, text)
        return Turn(heard, said, without, max_tokens)

    def _recall(self, turn: Turn) -> None:
        if "memory" in turn.without:
            return
        turn.instructions = instructions.in_force(self.record)
        turn.history = turns.recent(self.record, turn.said.thread)
        context = turns.leaned_on(turn.said.text, turn.history)
        turn.recalled = evidence.Gatherer(self.record, self.index).gather(
            turn.said.text, turn.heard.seq, context, use_facts="facts" not in turn.without
        )

    def _compose(self, turn: Turn) -> Request:
        """Fit the context. The message comes first, then evidence, then the newest turns."""
        context = self.carrier.describe().context
        turn.personal = questions.needs_memory(turn.said.text, has_evidence=bool(turn.recalled))
        profile = self.profile
        prefix = prompt.prefix(profile.name, profile.persona)
        text, standing = turn.said.text, list(turn.instructions.values())
        today = self.record.clock()
        date = f"{today:%A} {spell(today)}" if _ABOUT_TIME.search(text) else ""

        worded = partial(
            prompt.turn, text=text, today=date, personal=turn.personal, instructions=standing
        )

        def cost(*contents: str) -> int:
            return self.carrier.count("\n".join(contents)) + TEMPLATE_TOKENS * len(contents)

        turn.max_tokens = min(turn.max_tokens, context // 2)
        room = context - turn.max_tokens - cost(*(message.content for message in prefix))
        bare = worded([]).content
        # No tokenizer packs 20 characters into a token on average, so spare it the huge ones.
        if len(bare) > 20 * context or (room := room - cost(bare)) < 0:
            raise InputError(
                f"That message ({len(text):,} characters) does not fit the model's context of "
                f"{context:,} tokens. It is in memory now, so ask a short question about it."
            )
        turn.shown = evidence.pack(
            turn.recalled,
            lambda line: self.carrier.count(prompt.plain(line)),
            EVIDENCE_TOKENS,
            room,
        )
        lines = [item.line for item in turn.shown]
        room -= cost(prompt.plain("\n".join(lines)))
        while True:
            past = [message for exchange in turn.history for message in exchange.messages]
            if not past or cost(*(message.content for message in past)) <= room:
                break
            del turn.history[0]
        message = worded(lines)
        return Request(prefix, (*past, message), turn.max_tokens)

    def _decide(self, turn: Turn, request: Request, on_text: Callable[[str], object]) -> None:
        def hear(piece: str) -> None:
            piece = prompt.restored(piece if turn.text else piece.lstrip())
            turn.text += piece
            on_text(piece)

        started = time.perf_counter()
        try:
            turn.ending = self.carrier.generate(request, hear)
        except KeyboardInterrupt:
            turn.ending = Ending("interrupted")
        except ModelError as error:
            if not turn.text:
                raise
            turn.ending, turn.failure = Ending("error"), error
        turn.model_seconds = time.perf_counter() - started

    def _witness(self, turn: Turn, request: Request) -> Answer:
        text = turn.text.strip()
        cites = (
            []
            if prompt.DECLINED.search(text)
            else citations.cited(text, turn.said.text, turn.shown)
        )
        history = tuple(exchange.seq for exchange in turn.history)
        seen = {seq for item in turn.shown for seq in (item.seq, *item.derived_from)}
        carrier = self.carrier.describe()
        with self.record.writing():
            reply = Reply(
                text=text,
                speaker="agent",
                thread=turn.said.thread,
                source="chat",
                cites=tuple(cites),
                recalled=tuple(
                    Recalled(item.seq, item.how, item.score, item.judgement, item in turn.shown)
                    for item in turn.recalled
                ),
                history=history,
                without=tuple(sorted(turn.without)),
                prefix=turns.store_prefix(self.record, request.prefix),
                messages=request.messages,
                max_tokens=request.max_tokens,
                system_sha256=turns.system_sha256(request.prefix),
                carrier=carrier,
                ending=turn.ending,
                model_seconds=round(turn.model_seconds, 3),
                own_seconds=round(time.perf_counter() - turn.started - turn.model_seconds, 3),
            )
            parents = (turn.heard.seq, *sorted({*seen, *history, *turn.instructions}))
            event = self.record.add(Draft(reply, "agent", "agent", parents=parents))
        if turn.failure:
            raise turn.failure
        sources = self.index.hits(dict.fromkeys(cites, 0.0))
        usage = Usage.of([turn.ending])
        return Answer(event.seq, text, cites, [], usage, turn.ending.finish, sources)


def checked_parts(without: Collection[str]) -> frozenset[str]:
    parts = frozenset([without] if isinstance(without, str) else without)
    if unknown := sorted(parts - set(PARTS)):
        raise InputError(f"There is no part {unknown[0]!r}. The parts are {', '.join(PARTS)}.")
    return parts
