"""Recalling evidence for a reply, and having the specialists refine it and check the answer."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial

from sagekin.background.errands import SENSOR, Errand
from sagekin.language import questions
from sagekin.learning import feedback
from sagekin.learning.trust import Trust
from sagekin.memory.evidence import Evidence
from sagekin.memory.recall import Recall
from sagekin.memory.selection import Gatherer
from sagekin.memory.specialists.claims import Checking
from sagekin.memory.specialists.coverage import Coverage
from sagekin.memory.specialists.orchestrator import Orchestrator
from sagekin.memory.specialists.protocol import Inquiry, Specialist
from sagekin.plugins import plugins
from sagekin.record import Record
from sagekin.turn.conversation import leaned_on
from sagekin.turn.replies import Turn

log = logging.getLogger(__name__)

STEPS = {"focus": 12, "rest": 4, "crisis": 2}
USUAL_STEPS = 6


@cache
def _specialists() -> list[Specialist]:
    found: list[Specialist] = [Coverage(), Checking()]
    for name, entry in plugins("specialists").items():
        try:
            found.append(entry.load()())
        except Exception as error:  # Another package's fault must not stop an answer.
            log.warning("The specialist plugin %s did not load: %r", name, error)
    return found


class Recalling:
    """One turn's dealings with memory."""

    def __init__(self, record: Record, index: Recall, turn: Turn) -> None:
        self._record = record
        self._index = index
        self._turn = turn
        self._trust = Trust(record, heeded="trust" not in turn.without)
        self._orchestrator: Orchestrator | None = None
        self._chance = lru_cache(256)(index.chance)

    def recall(self) -> None:
        """A skill gets records only for a message that is about the owner. A tutor gets none."""
        turn, text = self._turn, self._turn.said.text
        unasked = turn.is_lesson or (turn.skill and not questions.is_about_the_owner(text))
        if "memory" in turn.without or unasked:
            return
        topic = turn.said.topic if isinstance(turn.said, Errand) else ""
        turn.recalled = self._search(topic or text, leaned_on(text, turn.history))
        if "specialists" not in turn.without:
            found = _specialists()
            trust = {s.name: self._trust.tally(s.name, "specialist").confidence for s in found}
            self._orchestrator = Orchestrator(found, trust, STEPS.get(turn.mode, USUAL_STEPS))
            turn.refinements = self._orchestrator.refinements
            refined = self._orchestrator.refine("recall", self._inquiry(turn.recalled))
            turn.recalled = list(refined.evidence)
        turn.recalled = self._weighed(turn.recalled)

    def check(self) -> str:
        """A warning to put after the answer, if a specialist doubts part of it."""
        turn = self._turn
        if not (self._orchestrator and turn.endings and turn.endings[-1].finish == "stop"):
            return ""
        inquiry = replace(self._inquiry(turn.shown), answer=turn.text.strip())
        checked = self._orchestrator.refine("answer", inquiry)
        turn.borne_out = checked.cites
        return f"(I have no record of: {', '.join(checked.doubts)}.)" if checked.doubts else ""

    def _inquiry(self, evidence: Sequence[Evidence]) -> Inquiry:
        turn = self._turn
        said = [f"{each.asked} {each.answered}" for each in turn.history]
        conversation = " ".join([*said, *turn.instructions.values()])
        search = partial(self._search, context="")
        return Inquiry(turn.said.text, tuple(evidence), search, self._judge, conversation)

    def _judge(self, question: str, texts: Sequence[str]) -> list[float]:
        chances = (self._chance(question, text) for text in texts)
        return [chance for chance in chances if chance is not None]

    def _search(self, text: str, context: str) -> list[Evidence]:
        heard, without = self._turn.heard, self._turn.without
        # A sensor's errand quotes the note that caused it, which need not be found again.
        before = heard.parents[0] if heard.actor == SENSOR else heard.seq
        gatherer = Gatherer(self._record, self._index, salient="salience" not in without)
        return gatherer.gather(text, before, context, use_facts="facts" not in without)

    def _weighed(self, evidence: Sequence[Evidence]) -> list[Evidence]:
        """The words of a sensor or a person who has often been wrong go last, and are marked."""
        sound, suspect = list[Evidence](), list[Evidence]()
        for item in evidence:
            witness = feedback.source_behind(self._record.event(item.seq))
            if witness and (tally := self._trust.tally(*witness)).is_low:
                suspect.append(replace(item, line=f"{item.line} (This source is often wrong.)"))
                self._turn.swayed.append(f"#{item.seq} was discounted. {witness[0]}: {tally}.")
            else:
                sound.append(item)
        return sound + suspect
