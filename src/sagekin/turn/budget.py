"""How much a model is given to read, by its speed and by how long the owner will wait."""

from dataclasses import dataclass
from typing import ClassVar, Self

from sagekin.errors import InputError
from sagekin.learning.policies import STRONGER
from sagekin.models.carriers.choice import ModelChoice
from sagekin.models.carriers.protocol import DEFAULT_CONTEXT
from sagekin.record import Record
from sagekin.turn.replies import Reply

SHORTEST_WAIT, LONGEST_WAIT = 5, 86_400
LOOK_UP_TOKENS = 170
"""With the question and the turn before it, this keeps a prompt under 250 uncached tokens."""
LOOK_UP_SHARE, CONTEXT_SHARE = 1 / 100, 1 / 24
"""Of the wait and of the context, where these allow a look-up more than that."""
SURVEY_SHARE, SURVEY_SECONDS = 1 / 10, 60
SLOW, FAST = 25.0, 400.0
"""Tokens a second, until a model has been timed: on a CPU, and on a server with a long context."""
FEWEST_TIMED, REPLIES_TIMED = 40, 12


@dataclass(frozen=True)
class Wait:
    """The longest that the owner will wait while a model reads. The newest is in force."""

    KIND: ClassVar[str] = "wait"
    seconds: int = 600

    def __post_init__(self) -> None:
        if not SHORTEST_WAIT <= self.seconds <= LONGEST_WAIT:
            raise InputError(f"A wait is {SHORTEST_WAIT} to {LONGEST_WAIT:,} seconds.")


@dataclass(frozen=True)
class Budget:
    """Each allowance is in tokens of evidence."""

    seconds: int = Wait.seconds
    speed: float = SLOW
    context: int = DEFAULT_CONTEXT

    @classmethod
    def of(cls, record: Record) -> Self:
        """From the record alone, so that no model need be loaded."""
        chosen = record.last(1, ModelChoice.KIND)
        choice, since = record.latest(ModelChoice) or ModelChoice(), chosen[0].seq if chosen else 0
        recent = record.last(REPLIES_TIMED, Reply.KIND)
        replies = [each.read(Reply) for each in recent if each.body and each.seq > since]
        replies = [each for each in replies if each.carrier.context and each.route != STRONGER]
        context = replies[-1].carrier.context if replies else choice.context or DEFAULT_CONTEXT
        is_large = choice.scheme != "embedded" and context > 2 * DEFAULT_CONTEXT
        speed = max(map(_speed, replies), default=0) or (FAST if is_large else SLOW)
        return cls((record.latest(Wait) or Wait()).seconds, speed, context)

    @property
    def look_up(self) -> int:
        most = min(self.speed * self.seconds * LOOK_UP_SHARE, self.context * CONTEXT_SHARE)
        return max(LOOK_UP_TOKENS, int(most))

    @property
    def survey(self) -> int:
        """For a period or a subject, of which a part is better than a long wait."""
        seconds = min(self.seconds, max(SURVEY_SECONDS, self.seconds * SURVEY_SHARE))
        return max(2 * LOOK_UP_TOKENS, int(self.speed * seconds))

    @property
    def whole(self) -> int:
        """For a named note or a pasted text, which may be read in several parts."""
        return max(self.survey, int(self.speed * self.seconds))


def _speed(reply: Reply) -> float:
    """By the engine's own figure. Without one, the time of the whole reply gives a floor."""
    ending = reply.ending
    read = (ending.prompt_tokens or 0) - (ending.cached_tokens or 0)
    if read < FEWEST_TIMED or not reply.model_seconds:
        return 0.0
    stated = (ending.timings or {}).get("prompt_per_second")
    return float(stated) if isinstance(stated, int | float) else read / reply.model_seconds
