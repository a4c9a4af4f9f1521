"""What members ask of one another through the queue, and what they answer."""

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct

from sagekin.learning.procedures.procedure import Procedure
from sagekin.learning.skills.cases import Case

MAX_CASES = 100
ANSWER, LAB, PING, SHARE = "answer", "lab", "ping", "share"
JobId = Annotated[str, Meta(pattern=r"\A\d{1,15}-[0-9a-f]{8}\Z")]
Cases = Annotated[tuple[Case, ...], Meta(max_length=MAX_CASES)]


class _Work(Struct, frozen=True, tag=True):
    NEEDS: ClassVar[str] = ANSWER

    @property
    def needs(self) -> str:
        """The capability that routes it, which is also the law's name for it."""
        return self.NEEDS


class Ping(_Work, frozen=True):
    NEEDS: ClassVar[str] = PING


class Use(_Work, frozen=True):
    tool: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,64}\Z")]
    args: dict[str, Any]

    @property
    def needs(self) -> str:
        return self.tool


class Question(_Work, frozen=True):
    text: str


class Claim(_Work, frozen=True):
    text: str


class Trial(_Work, frozen=True):
    """Whether the second text of a skill does better than the first."""

    before: str
    after: str
    cases: Cases


class LabRun(_Work, frozen=True):
    NEEDS: ClassVar[str] = LAB
    world: str
    steps: int
    seed: int = 0
    without: tuple[str, ...] = ()


class Lesson(_Work, frozen=True):
    """A procedure, or the whole SKILL.md of a skill with its cases. `evidence` is the sender's."""

    NEEDS: ClassVar[str] = SHARE
    evidence: str
    procedure: Procedure | None = None
    skill: str = ""
    cases: Cases = ()


Work = Ping | Use | Question | Claim | Trial | LabRun | Lesson
Outcome = Literal["done", "failed", "refused", "broke", "unknown"]
"""`failed` is the job's own fault, and `broke` its worker's."""


class Job(Struct, frozen=True):
    """`avoid` are the members whose result the submitter will not take."""

    id: JobId
    work: Work
    expires: float
    avoid: tuple[str, ...] = ()


class Begun(Struct, frozen=True):
    """The first on its subject. It ties the job to one place in the queue, so none is replayed."""

    job: JobId
    place: int
    repeatable: bool


class Ended(Struct, frozen=True):
    """`asked` is the hash of the job as it was signed. `text` is sealed to the submitter."""

    job: JobId
    asked: str
    outcome: Outcome
    text: bytes
    model: str = ""
    verdict: str = ""
    lost_by: str = ""
    """For an unknown outcome, the member that began it."""
