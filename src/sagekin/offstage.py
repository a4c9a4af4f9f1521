"""What the model is used for outside a turn: getting ready, dreaming, and trying a successor."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from sagekin.home import Home
from sagekin.loop import anticipating
from sagekin.loop.composing import usual
from sagekin.memory.dream import Dream, DreamReport
from sagekin.models import prompt
from sagekin.models.carriers.choice import ModelChoice
from sagekin.models.carriers.protocol import Carrier, Request
from sagekin.models.meter import Presence
from sagekin.turn.replies import checked_parts

if TYPE_CHECKING:
    from sagekin.reports.model_trial import ModelTrial


class Offstage(Home):
    def warm_up(self) -> None:
        """Fetch and load the embedded model and its prefix, so that the first reply need not."""
        if self.model.scheme == "embedded":
            prefix = usual(self.profile)
            self.metered().generate(Request(prefix, (prompt.turn([], "Hi"),), 1), lambda _: None)

    def anticipate(
        self,
        draft: str,
        *,
        without: Collection[str] = (),
        new: bool = False,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        """Have the embedded model read ahead for a message that is being typed. None is kept."""
        anticipating.anticipate(self, draft, checked_parts(without), new, cancelled)

    def dream(
        self, *, minutes: float = 5, steps: int | None = None, without: Collection[str] = ()
    ) -> DreamReport:
        """Consolidate: draw facts from new records, the salient first, and digest conversations."""
        salient = "salience" not in checked_parts(without)
        with Presence(self.home).held():  # So that a dream of `serve` gives way.
            dream = Dream(self.record, self.metered, salient=salient)
            return dream.run(60 * minutes, steps, wait=self.is_serving)

    def try_model(
        self,
        candidate: str | Carrier,
        *,
        name: str | None = None,
        most: int = 20,
        on_case: Callable[[], object] = lambda: None,
    ) -> "ModelTrial":
        """Replay the agent's own checked cases on another model, and compare the two."""
        from sagekin.reports.model_trial import audition

        tried = ModelChoice(candidate.strip(), name) if isinstance(candidate, str) else candidate
        with Presence(self.home).held():
            return audition(self, tried, most, on_case)
