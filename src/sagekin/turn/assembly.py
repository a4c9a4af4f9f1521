"""Building the loop's steps from an agent's services.

This is where `--without` takes effect on a turn: a part that is switched off is replaced, here and
once, by one that does nothing. No step knows which parts are on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from sagekin.actions.gateway import Gateway
from sagekin.actions.memory_handlers import MemoryHandlers, recall_nothing
from sagekin.learning import episodes, glossary, notebook, phrasings, pointers, routines
from sagekin.learning.policies import STRONGER
from sagekin.learning.procedures.repertoire import Repertoire
from sagekin.learning.routes import Router
from sagekin.learning.skills.shelf import Shelf
from sagekin.learning.trust import Trust
from sagekin.memory import appraisal, instructions
from sagekin.memory.lookup import Selector
from sagekin.memory.recall import Recall
from sagekin.memory.specialists import roster
from sagekin.models.energy import energy
from sagekin.models.pool import ModelPool
from sagekin.record.home import Home
from sagekin.turn import conversation, corrections, incognito, misreadings, vocabulary
from sagekin.turn.context import Context, Recaller
from sagekin.turn.corrections import Corrector, Teacher
from sagekin.turn.executor import Executor, distrust
from sagekin.turn.intake import Observer
from sagekin.turn.learner import Learner
from sagekin.turn.loop import Loop
from sagekin.turn.matcher import Matcher
from sagekin.turn.offers import Offers
from sagekin.turn.planner import Planner
from sagekin.turn.plans.itself import Itself
from sagekin.turn.plans.order import Orders
from sagekin.turn.plans.protocol import Carriers
from sagekin.turn.plans.statement import Pending, Statement
from sagekin.turn.reading import Reader, failing_command
from sagekin.turn.recorder import Notify, Recorder
from sagekin.turn.rewording import Reworder, last_good
from sagekin.turn.speech import Speaker
from sagekin.turn.switches import Switches
from sagekin.turn.vocabulary import Vocabulary

if TYPE_CHECKING:
    from sagekin.actions.tools.lists.catalog import Catalog


def _nothing(*_: object) -> None:
    return None


def _lists(home: Home) -> "Catalog":
    """It only steers a request. A list is read through the gate, like any other file."""
    from sagekin.actions.tools.lists.catalog import Catalog

    return Catalog(home.workspace(), lambda path: True)


def _withheld(on: Switches) -> list[str]:
    """No model is offered the notebook's tools, since recall finds a page for fewer calls."""
    return ["notebook_read", "notebook_write", *([] if on.memory else ["recall", "remember"])]


@dataclass(frozen=True)
class Assembly:
    home: Home
    index: Recall
    models: ModelPool
    gateway: Gateway
    observer: Observer
    orders: Orders
    mode: Callable[[], str]
    notify: Notify
    pending: Callable[[], Sequence[Pending]]
    brief: Callable[[], Statement]
    portrait: Callable[[], Statement]

    def carriers(
        self,
        must_yield: Callable[[], bool] | None = None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Carriers:
        """Background work gives the model up when `must_yield` says so."""
        return lambda route: self.models.metered(
            must_yield, stronger=route.name == STRONGER, cancelled=cancelled
        )

    def loop(self, on: Switches, carriers: Carriers) -> Loop:
        record, index = self.home.record, self.index
        trust = Trust(record, heeded=on.trust)
        mode = self.mode if on.metabolism else lambda: "wake"
        selector = Selector(record, index, salient=on.salience, use_facts=on.facts)
        specialists = roster.installed if on.specialists else list
        pointed = partial(pointers.standing, record) if on.pointers else dict
        pages = set if on.notebook else lambda: set(notebook.index(record).values())
        recaller = Recaller(record, index, selector, trust, specialists, pointed, pages)
        recall_tool = MemoryHandlers(record, selector).recall if on.memory else recall_nothing
        executor = Executor(
            record,
            submit=partial(self.gateway.submit, stand_ins={"recall": recall_tool}),
            mode=mode,
            doubt=partial(distrust, trust, self.gateway.added_specs) if on.trust else lambda *_: "",
        )
        appraises = on.memory and on.salience
        learner = Learner(
            record,
            induce_procedure=Repertoire(record).learn_from if on.procedures else _nothing,
            appraise=partial(appraisal.appraise, record, index) if appraises else _nothing,
            note_phrasing=partial(misreadings.after_a_turn, record) if on.phrasings else _nothing,
            offer_order=partial(routines.offer, record, self.notify) if on.procedures else _nothing,
        )
        attend = self._reader(on, trust, mode).attend
        teachers: list[tuple[bool, Teacher]] = [
            (on.glossary, partial(corrections.of_an_expression, record, carriers)),
            (on.pointers, partial(corrections.of_a_place, record)),
            (on.phrasings, partial(corrections.of_a_kind, record)),
        ]
        recall = recaller.recall if on.memory else lambda reading: Context()
        reworder = Reworder(
            record,
            carriers,
            attend,
            recall,
            partial(last_good, record) if on.demonstrations else _nothing,
            Repertoire(record).near if on.procedures else _nothing,
        )
        corrector = Corrector(
            record,
            attend,
            teachers=tuple(teach for is_on, teach in teachers if is_on),
            teach_a_skill=partial(corrections.of_a_skill, record, carriers),
            reword=reworder.by_notes if on.glossary else lambda reading, *_: reading,
        )
        return Loop(
            observe=self.observer.observe,
            attend=attend,
            take_correction=corrector.take_correction,
            reword=reworder.reword,
            recall=recall,
            decide=self._planner(on, carriers).decide,
            act=executor.act,
            speak=Speaker(carriers).speak,
            store=Recorder(record, index, carriers, self.notify, on.off).store,
            learn=learner.learn,
        )

    def incognito(self, on: Switches, carriers: Carriers) -> Loop:
        """It recalls and answers. It does nothing, and keeps no word of the turn."""
        loop, speaker = self.loop(on, carriers), Speaker(carriers, only_kept="")
        return replace(
            loop,
            observe=self.observer.imagined,
            attend=lambda heard: incognito.for_an_answer(loop.attend(heard)),
            take_correction=lambda reading: reading,
            decide=self._planner(on, carriers).only_answer,
            speak=partial(incognito.speak, speaker),
            store=Recorder(self.home.record, self.index, carriers, self.notify, on.off).unkept,
            learn=_nothing,
        )

    def _reader(self, on: Switches, trust: Trust, mode: Callable[[], str]) -> Reader:
        record, matcher = self.home.record, Matcher(self.index.encoder, self.home.path)
        offers = Offers(
            matcher=matcher,
            added_specs=self.gateway.added_specs,
            trust=trust,
            withheld=_withheld(on),
        )
        return Reader(
            mode=mode,
            energy=partial(energy, record) if on.metabolism else _nothing,
            history=partial(conversation.exchanges_up_to, record) if on.memory else lambda _: (),
            instructions=partial(instructions.in_force, record) if on.memory else dict,
            skills=Shelf(record).readable if on.skills else dict,
            matcher=matcher,
            offers=offers,
            failing=partial(failing_command, record) if on.hypotheses else _nothing,
            is_order=self.orders.is_order,
            today=lambda: record.clock().date(),
            vocabulary=Vocabulary(
                partial(phrasings.adjustment, record, self.home.path) if on.phrasings else _nothing,
                partial(glossary.standing, record) if on.glossary else dict,
                partial(vocabulary.last_messages, record) if on.phrasings else lambda seq: (),
            ),
        )

    def _planner(self, on: Switches, carriers: Carriers) -> Planner:
        record = self.home.record
        return Planner(
            home=self.home,
            carriers=carriers,
            specs=self.gateway.specs,
            router=Router(record, self.models, heeded=on.policies),
            orders=self.orders,
            find_procedure=Repertoire(record).find if on.procedures else _nothing,
            past_tasks=partial(episodes.tasks, record) if on.demonstrations else list,
            encoder=self.index.encoder,
            pending=self.pending,
            brief=self.brief,
            itself=Itself(record, self.portrait if on.memory else _nothing),
            names_a_list=lambda request: _lists(self.home).has_one_for(request),
            list_meant=lambda name, request: _lists(self.home).instead_of(name, request),
            withheld=_withheld(on),
        )
