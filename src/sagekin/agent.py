"""The public `Agent`. It connects the packages' services, and each method hands on to one of them.

To follow a message, read `turn/loop.py`. New logic belongs in a service, and not here.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from zoneinfo import ZoneInfo

from sagekin.actions import recovery, retention
from sagekin.actions.acts import Act, ActsView, Ruling
from sagekin.actions.gateway import Gateway
from sagekin.actions.memory_handlers import MemoryHandlers
from sagekin.actions.tools.broker import Broker
from sagekin.actions.tools.memory import Handlers
from sagekin.actions.tools.protocol import ToolSpec
from sagekin.actions.warden.choice import WardenChoice
from sagekin.background import forwarder, inbox, modes, schedules
from sagekin.background.attention import attention
from sagekin.background.errands import ErrandsView
from sagekin.background.inbox import Notice
from sagekin.background.modes import Shift
from sagekin.background.orders import Order, StandingOrders
from sagekin.background.schedules import Scheduled
from sagekin.background.sensors.protocol import CALENDAR, MAILBOX, Comparison, Sense, Sensor
from sagekin.background.sensors.registry import SensorRegistry
from sagekin.background.sources import Sources, SourceState
from sagekin.language.times.timestamps import DateOrder
from sagekin.learning import feedback, grants, hypotheses, notebook
from sagekin.learning.episodes import EpisodesView
from sagekin.learning.feedback import Feedback
from sagekin.learning.grants import Suggestion
from sagekin.learning.hypotheses import Weighed
from sagekin.learning.notebook import PagesView
from sagekin.learning.policies import Policies
from sagekin.learning.procedures import lessons
from sagekin.learning.procedures.repertoire import LearnedProcedure, Repertoire
from sagekin.learning.skills import shelf
from sagekin.learning.skills.shelf import Named
from sagekin.learning.trust import Reputation, Trust, TrustView
from sagekin.memory import backlog, corrections, instructions, notes, salience
from sagekin.memory.candidates import Filter
from sagekin.memory.consolidation import ConsolidationView
from sagekin.memory.documents import Document, DocumentsView
from sagekin.memory.dream import Dream, DreamReport
from sagekin.memory.erasure import Eraser, Forgetting
from sagekin.memory.facts import Fact, FactsView
from sagekin.memory.ledger import Fingerprints, LedgerView
from sagekin.memory.library import Library, OnProgress
from sagekin.memory.lookup import Selector
from sagekin.memory.memories import Memories, When
from sagekin.memory.notes import NotesView, Page, checked_text
from sagekin.memory.recall import Hit, Recall
from sagekin.memory.salience import SalienceView
from sagekin.memory.vectors import Vectors
from sagekin.models import pool
from sagekin.models.carriers.choice import ModelChoice, StrongerChoice
from sagekin.models.carriers.protocol import Carrier, Message, Request
from sagekin.models.encoders import EmbedderChoice
from sagekin.models.energy import energy
from sagekin.models.meter import Presence
from sagekin.models.pool import ModelPool
from sagekin.record import Draft, Event, Origin, Record, View, audit, copies, disk
from sagekin.record.audit import Proof
from sagekin.record.checkpoint import Checkpoint
from sagekin.record.home import Clock, Home, PathLike, creating, located, now
from sagekin.record.identity.profile import Identity, Profile, zone_named
from sagekin.record.identity.tokens import Tokens
from sagekin.record.layout import ADJUSTMENT, RECORD
from sagekin.reports import briefing, explanations, health, learned, portrait, settings
from sagekin.reports.briefing import Briefing
from sagekin.reports.conversations import Conversations
from sagekin.reports.explanations import Account, Explanation
from sagekin.reports.health import Fault
from sagekin.reports.learned import Lesson
from sagekin.reports.status import Status, status
from sagekin.reports.timeline import GIST_CHARACTERS, Moment, Spoken, Timeline
from sagekin.reports.trends import Trends, trends
from sagekin.turn import completion, misreadings, rehearsal, verdicts
from sagekin.turn.assembly import Assembly
from sagekin.turn.budget import Budget, Wait
from sagekin.turn.intake import Observer
from sagekin.turn.messages import REPLY_TOKENS, Channel, Incoming
from sagekin.turn.narration import OnStep
from sagekin.turn.rehearsal import Preview
from sagekin.turn.replies import Answer
from sagekin.turn.speech import OnText
from sagekin.turn.switches import Switches
from sagekin.turn.turns import Listener, Turns

if TYPE_CHECKING:  # These take time to import, and most commands need none of them.
    from sagekin.actions.gate import Gate, Waiting
    from sagekin.actions.law.lawbook import Lawbook
    from sagekin.actions.toolbox import Toolbox
    from sagekin.actions.warden.relay import Relay
    from sagekin.learning.skills.progress import Progress
    from sagekin.learning.skills.publication import Publication
    from sagekin.learning.skills.workshop import Workshop
    from sagekin.memory.filer import ImportReport
    from sagekin.memory.uploads import Upload
    from sagekin.models.carriers.builds import Build
    from sagekin.models.probe import Abilities
    from sagekin.models.tuner import Tuned
    from sagekin.record.identity.cards import Persona
    from sagekin.record.identity.vault import Vault
    from sagekin.reports.model_trial import ModelTrial


class Agent:
    """An agent's home, with a model to speak for it. Get one from `Agent.open`.

    A `seq` is the number of an event in the log, which commands print as `#12`. A `without` names
    parts to switch off, as `--without` does.
    """

    home: Path
    """The folder that holds the agent."""
    record: Record
    """The signed log of everything that has happened."""
    index: Recall
    """The search index over its memories."""
    fingerprints: Fingerprints
    """Keyed hashes, by which forgotten text is recognised without being kept."""

    def __init__(self, path: Path, carrier: Carrier | None, clock: Clock) -> None:
        vectors = Vectors()
        views: list[View] = [NotesView(), vectors, LedgerView(), FactsView(), ConsolidationView()]
        views += [ActsView(), SalienceView(), TrustView(), ErrandsView(), EpisodesView()]
        self._home = home = Home(path, [*views, PagesView(), DocumentsView()], clock)
        self.home, self.record = path, (record := home.record)
        self.index = index = Recall(record, vectors, salience.of_notes)
        self.fingerprints = prints = Fingerprints(home.key.secret("fingerprints"))
        self._closed = False

        def mode() -> str:
            return modes.current(home).mode

        self._models = models = ModelPool(home, carrier)
        self._memories = Memories(
            record, index, home.chosen_zone, blame=partial(feedback.blame, record)
        )
        self._library = Library(home, prints)
        self._eraser = Eraser(
            record,
            prints,
            spared=retention.spared,
            settings=settings.in_force,
            elsewhere=[retention.beyond_the_gate, shelf.holding],
            clear_caches=self._clear_caches,
        )
        self._gateway = gateway = Gateway(
            home,
            self._memory_tools,
            mode=mode,
            skill_folders=partial(shelf.folders, record),
        )
        self._sensors = SensorRegistry(home)
        self._sources = Sources(home, self._library, self._sensors, self._eraser)
        self._orders = orders = StandingOrders(home, self._sensors, gateway)
        self._timeline = Timeline(record, index, home.chosen_zone)
        notify = partial(inbox.post, record)
        self._assembly = Assembly(
            home,
            index,
            models,
            gateway,
            Observer(record, prints),
            orders,
            mode,
            notify,
            partial(schedules.upcoming, record),
            lambda: self.briefing().worded(),
            lambda: portrait.worded(record, self.facts()),
        )
        self._turns = Turns(self._assembly)

    @classmethod
    def open(
        cls,
        home: PathLike | None = None,
        *,
        create: bool = True,
        carrier: Carrier | None = None,
        clock: Clock = now,
    ) -> Self:
        """Open the agent in `home`, or create it. A `carrier` stands in for the chosen model."""
        with disk.explained():
            path = located(home, must_exist=not create)
            if not (path / RECORD).exists():
                with creating(path):
                    return cls(path, carrier, clock)
            agent = cls(path, carrier, clock)
            agent._eraser.finish()
            recovery.recover(agent.record)
            return agent

    def _clear_caches(self) -> None:
        self._models.clear_caches()
        self._library.clear_faults()
        (self.home / ADJUSTMENT).unlink(missing_ok=True)
        recovery.recover(self.record)  # The trash lets go of what was forgotten.

    def close(self) -> None:
        """Stop any tool servers, and close the models and the record."""
        if not self._closed:
            self._gateway.close()
            self._models.close()
            self.record.close()
            self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Talking

    def ask(
        self,
        text: str,
        *,
        without: Collection[str] = (),
        new: bool = False,
        max_tokens: int = REPLY_TOKENS,
        on_text: OnText = lambda piece: None,
        via: Channel | None = None,
        attached: str = "",
        conversation: int | None = None,
    ) -> Answer:
        """Answer a message, acting if it calls for that. `on_text` streams the reply.

        The message is kept whatever happens next. Ctrl-C ends the reply, and keeps that too.
        `attached` is text to work on. Like text that is pasted, it is never taken as an order.
        It continues the `conversation` with that id, or else that of the last half hour.
        """
        message = Incoming(text, via or Channel(), new, max_tokens, attached, conversation)
        return self._turns.ask(message, without, Listener(on_text, message.via.cancelled))

    def post(
        self,
        text: str,
        *,
        new: bool = False,
        via: Channel | None = None,
        attached: str = "",
        conversation: int | None = None,
        id: str | None = None,
    ) -> int:
        """Keep a message as `ask` does, and leave it for `reply_to`. Gives its seq.

        One that is posted again with the same `id` is kept once.
        """
        message = Incoming(text, via or Channel(), new, REPLY_TOKENS, attached, conversation, id)
        return self._turns.post(message)

    def reply_to(
        self,
        seq: int,
        *,
        without: Collection[str] = (),
        max_tokens: int = REPLY_TOKENS,
        on_text: OnText = lambda piece: None,
        on_step: OnStep = lambda doing: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Answer:
        """Answer a message that is in the record, or answer it again. No act is repeated."""
        return self._turns.reply_to(seq, without, max_tokens, Listener(on_text, cancelled, on_step))

    @property
    def conversations(self) -> Conversations:
        """The owner's conversations, to list, search, read and rename."""
        return Conversations(self.record, self.index)

    def preview(
        self,
        text: str,
        *,
        without: Collection[str] = (),
        new: bool = False,
        via: Channel | None = None,
        attached: str = "",
        conversation: int | None = None,
    ) -> Preview:
        """The tools and the evidence that `ask` would have. No model runs, and nothing is kept."""
        message = Incoming(
            text, via or Channel(), new, attached=attached, conversation=conversation
        )
        return rehearsal.preview(self._assembly, message, Switches.without(without))

    def resume(
        self, *, on_text: OnText = lambda piece: None, via: Channel | None = None
    ) -> list[Answer]:
        """Go on with each task that was waiting for an act that has since been carried out."""
        return self._turns.resume(Listener(on_text, (via or Channel()).cancelled))

    def run_errand(
        self,
        errand: Event,
        without: Collection[str],
        max_tokens: int,
        must_yield: Callable[[], bool] | None = None,
        on_text: OnText = lambda piece: None,
    ) -> Answer:
        """The same loop, for a message from a schedule, an order, a sensor or a tutor."""
        return self._turns.run_errand(errand, without, max_tokens, must_yield, on_text)

    def complete(
        self,
        messages: Sequence[Message],
        max_tokens: int,
        *,
        schema: Mapping[str, object] | None = None,
        on_text: OnText = lambda piece: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Answer:
        """The model alone. Only its cost in energy is written down, so the answer's `seq` is 0."""
        carrier = self.metered(cancelled=cancelled)
        return completion.complete(carrier, messages, max_tokens, schema, on_text)

    def with_client_tools(
        self,
        request: Request,
        *,
        via: Channel | None = None,
        must_call: bool = False,
        on_text: OnText = lambda piece: None,
    ) -> Answer:
        """Answer with memory and the caller's own tools. Its `calls` are the caller's to make.

        They do not pass the gate. Only the owner's newest message is kept.
        """
        from sagekin.turn import client_tools

        via = via or Channel()
        with Presence(self.home).held():
            listener = Listener(on_text, via.cancelled)
            return client_tools.answer(self._assembly, request, via, listener, must_call=must_call)

    def warm_up(self) -> None:
        """Fetch and load the embedded model and its prefix, so that the first reply need not."""
        rehearsal.warm_up(self._models, self.profile)

    def prepare_in_background(self) -> bool:
        """Have the loaded model read the prompts of the other kinds of request while it is idle."""
        if self.model.scheme != "embedded" or not (carrier := self._models.opened()):
            return False
        from sagekin.turn import preparation

        return preparation.begin(self.home, self.model, carrier)

    def anticipate(
        self,
        draft: str,
        *,
        without: Collection[str] = (),
        new: bool = False,
        cancelled: Callable[[], bool] = lambda: False,
        conversation: int | None = None,
    ) -> None:
        """Have the embedded model read ahead for a message that is being typed. None is kept."""
        message = Incoming(draft.strip(), new=new, conversation=conversation)
        rehearsal.read_ahead(self._assembly, message, Switches.without(without), cancelled)

    def why(self, seq: int | None = None) -> Explanation | Account:
        """What drove a reply, an act or a notification: the last reply, unless `seq` is given."""
        return explanations.explain(self.record, self.index, seq)

    def conversation(self, count: int = 30) -> list[Spoken]:
        """The turns of the conversation that the owner's next message would continue."""
        return self._timeline.conversation(count)

    # Memory

    def document(self, seq: int) -> Document:
        """The imported file that a record is a passage of, with its properties, tasks and links."""
        return self._memories.document(seq)

    def remember(self, text: str, at: When | None = None, *, peer: str | None = None) -> int:
        """Keep the owner's words, or a peer's, verbatim and dated `at` or now. Gives their seq."""
        return self._memories.remember(text, at, peer)

    def import_paths(
        self,
        *paths: PathLike,
        wait: bool = False,
        mine: bool = False,
        date_order: DateOrder | None = None,
        on_progress: OnProgress = lambda count: None,
        named: bool = True,
        exclude: Sequence[str] | None = None,
        encoding: str | None = None,
        ocr: bool | None = None,
    ) -> "ImportReport":
        """Import files, folders and zips. `mine` vouches that the owner wrote the documents.

        With `wait`, it returns once they are embedded. A file that was `named`, and not found in a
        folder, is tried as text whatever its suffix. `exclude` takes patterns as .gitignore does,
        and `ocr` reads a folder's pictures. These two are kept for the path, as are `encoding`
        and `date_order`.
        """
        report = self._library.import_paths(
            map(Path, paths),
            mine=mine,
            named=named,
            on_progress=on_progress,
            exclude=None if exclude is None else tuple(filter(None, exclude)),
            date_order=date_order,
            encoding=encoding,
            ocr=ocr,
        )
        if wait:
            self.embed()
        return report

    def upload(
        self,
        files: Sequence["Upload"],
        *,
        mine: bool = False,
        on_progress: OnProgress = lambda count: None,
    ) -> "ImportReport":
        """Import files that are not on this machine. Only what is read from them is kept."""
        return self._library.upload(files, mine=mine, on_progress=on_progress)

    def follow(self, folder: Path, changed: Sequence[Path], admits: Callable[[Path], bool]) -> None:
        """Bring memory in step with these paths of a watched folder, reading what it `admits`."""
        self._library.follow(folder, changed, admits)

    def library(self) -> list[SourceState]:
        """Each path, mailbox and calendar that it reads, with when it last did, and any fault."""
        return self._sources.all()

    def add_mailbox(self, address: str, password: str) -> int:
        """Read `imaps://USER@HOST/FOLDER` now, and each minute while `serve` runs."""
        return self._sources.add(MAILBOX, address, password)

    def add_calendar(self, address: str, password: str | None = None) -> int:
        """Read the iCalendar file at this address now, and again while `serve` runs."""
        return self._sources.add(CALENDAR, address, password)

    def sensor_for(self, sense: Sense) -> Sensor:
        """What `serve` runs for a mailbox or a calendar."""
        return self._sources.sensor_for(sense)

    def refresh_sources(self) -> None:
        """Read every source again. `library` then shows any fault."""
        self._sources.refresh(self.import_paths)

    def remove_source(self, name: PathLike, *, dry_run: bool = False) -> Forgetting:
        """Stop reading a source, and erase all that came from it."""
        return self._sources.remove(str(name), dry_run=dry_run)

    def briefing(self) -> Briefing:
        """Today's events, reminders and tasks, what was salient of late, and what waits."""
        return briefing.give(self.record, [waiting.act for waiting in self.pending()])

    def recall(
        self,
        query: str,
        k: int = 10,
        *,
        before: When | None = None,
        after: When | None = None,
        source: str | None = None,
        origin: Origin | None = None,
        speaker: str | None = None,
        deep: bool = False,
        without: Collection[str] = (),
    ) -> list[Hit]:
        """The best `k` records from `after` up to, but not at, `before`. `deep` reranks them."""
        start, end = self._memories.moment(after), self._memories.moment(before)
        salient = Switches.without(without).salience
        only = Filter(start, end, source, origin, speaker, salient=salient)
        return self._memories.search(query, k, only, deep=deep)

    def embed(self, on_progress: OnProgress = lambda count: None) -> int:
        """Embed every note that only keywords can find so far. Returns how many."""
        return self.index.embed_backlog(on_progress)

    def embed_in_background(self) -> bool:
        """Leave a backlog too long for the next search to a process of the lowest priority."""
        return backlog.embed_in_background(self.home, self.index)

    def use_embedder(self, spec: str) -> None:
        """Choose the search model. Every note is embedded again. Keywords work meanwhile."""
        self.index.choose_embedder(EmbedderChoice(spec).checked())

    def dream(
        self, *, minutes: float = 5, steps: int | None = None, without: Collection[str] = ()
    ) -> DreamReport:
        """Consolidate: draw facts from new records, the salient first, and digest conversations."""
        dream = Dream(self.record, self.metered, salient=Switches.without(without).salience)
        with Presence(self.home).held():  # So that a dream of `serve` gives way.
            return dream.run(60 * minutes, steps, wait=self.is_serving)

    def facts(
        self, as_of: When | None = None, *, history: bool = False, about: str = ""
    ) -> list[Fact]:
        """What holds today or held on `as_of`. `history` adds what had ended by then.

        `about` keeps those that have each of its words, whole or in part.
        """
        return self._memories.facts(as_of, about, history=history)

    def correct(self, seq: int, value: str, since: When | None = None) -> int:
        """Replace a wrong fact's value. Returns the new fact's seq."""
        return self._memories.correct(seq, value, since)

    def retract(self, seq: int) -> None:
        """Withdraw a fact or a standing instruction."""
        self._memories.retract(seq)

    def reinstate(self, seq: int) -> None:
        """Take back `retract`."""
        corrections.reinstate(self.record, seq)

    def instruct(self, text: str) -> int:
        """Add a standing instruction, which every reply is asked to follow."""
        return instructions.add(self.record, checked_text(text).strip())

    def instructions(self) -> dict[int, str]:
        """The standing instructions in force, by seq."""
        return instructions.in_force(self.record)

    def digests(self, count: int = 20) -> list[tuple[Hit, tuple[int, ...]]]:
        """The newest summaries of conversations, each with the seqs of its turns."""
        return self._memories.digests(count)

    def imported_from(self, path: PathLike) -> list[int]:
        """The records from a file or a folder, in any letter case. A * matches anything."""
        return notes.imported_from(self.record, Path(path).expanduser().absolute())

    def forget(
        self,
        seqs: Sequence[int] = (),
        *,
        match: str | None = None,
        dry_run: bool = False,
        whole_words: bool = False,
    ) -> Forgetting:
        """Erase these events, or all that hold `match`, and everything derived from them."""
        return self._eraser.forget(seqs, match, dry_run=dry_run, whole_words=whole_words)

    def export(self, target: PathLike) -> list[Path]:
        """Write the records and facts as JSON Lines and Markdown. Returns the files."""
        from sagekin.memory.export import export

        with copies.copying(self._home, target) as path:
            return export(self.record, self.facts(history=True), path)

    # Acts and the law

    def act(
        self,
        tool: str,
        args: Mapping[str, Any] | None = None,
        *,
        asker: str = "owner",
        tainted: bool = False,
    ) -> Act:
        """Put one act to the gate, with the agent's authority. See its `status` for what came."""
        return self._gateway.submit(self._gateway.intent(tool, args, asker, tainted))

    def check(
        self,
        tool: str,
        args: Mapping[str, Any] | None = None,
        *,
        asker: str = "owner",
        tainted: bool = False,
    ) -> Ruling:
        """What the law would say to that act now. Nothing is written or run."""
        return self.gate.check(self._gateway.intent(tool, args, asker, tainted))

    def acts(self, count: int = 20) -> list[Act]:
        """The newest acts, oldest first."""
        return self.gate.acts(count)

    def pending(self) -> list["Waiting"]:
        """The acts that wait for the owner, each with a preview of what it would do."""
        return self.gate.pending()

    def approve(self, seq: int) -> Act:
        """Carry out a waiting act. `resume` then goes on with the task that it paused."""
        return self._gateway.approve(seq)

    def deny(self, seq: int) -> Act:
        """Refuse a waiting act. Its task ends there."""
        return self.gate.deny(seq)

    def undo(self, seq: int) -> Act:
        """Take back what an act did to files, unless one of them has changed since."""
        misreadings.after_an_undo(self.record, act := self.gate.undo(seq))
        return act

    def r7(self, act: Act) -> dict[str, object]:
        """The act as a Web4 R7 document."""
        return self._gateway.r7(act)

    @property
    def gate(self) -> "Gate | Relay":
        """What every act passes: the agent's own gate, or its line to a warden's."""
        return self._gateway.governed().gate

    @property
    def law(self) -> "Lawbook":
        """The preset and the owner's rules, by which the gate decides."""
        return self._gateway.governed().law

    @property
    def tools(self) -> "Toolbox":
        """Every tool that the gate can be asked for."""
        return self._gateway.governed().tools

    @property
    def vault(self) -> "Vault":
        """The secrets that tools may use, and that no prompt or event may hold."""
        return self._gateway.governed().vault

    def added_tools(self) -> list[ToolSpec]:
        """The tools that come from MCP servers, plugins or an MQTT broker."""
        return self._gateway.added_specs()

    @property
    def warden(self) -> WardenChoice:
        """The warden that the agent answers to. Its `socket` is None if there is none."""
        return self._gateway.warden()

    def use_warden(self, socket: PathLike | None) -> None:
        """Answer to the warden on this socket from now on or, with None, to our own gate."""
        self._gateway.use_warden(socket)

    # Learning

    def feedback(self, seq: int, good: bool, note: str = "") -> int:
        """Judge a reply, an act or a notification. Returns the feedback's seq."""
        with self.record.writing():
            judged = explanations.decision_behind(self.record, self.record.event(seq))
            return verdicts.give(self.record, judged, Feedback(good, note))

    def learned(self, days: float = 7) -> list[Lesson]:
        """What it has learned in the last few days, in plain words. The newest comes first."""
        return learned.since(self.record, days)

    def unlearn(self, seq: int) -> None:
        """Stop going by something that it learned. `forget` erases the words as well."""
        learned.remove(self.record, seq)

    def trust(self) -> list[Reputation]:
        """How well each tool, sensor, model and person has done."""
        return Trust(self.record).reputations()

    def suggestions(self) -> list[Suggestion]:
        """Grants that would spare the owner approvals which are always given. None is made."""
        return grants.suggestions(self.record, lambda intent: self.gate.check(intent))

    def policies(self) -> Policies:
        """What it predicts of each way to handle a request, and how well it has predicted."""
        return Policies(self.record)

    def procedures(self) -> list[LearnedProcedure]:
        """The chores that it does with no model, and those that it has retired."""
        return Repertoire(self.record).all()

    def teach(self, wording: str, steps: Sequence[tuple[str, Mapping[str, Any]]]) -> int:
        """Add a procedure: a wording such as "archive {file}", and each step's tool and args."""
        return lessons.teach(self.record, self._gateway.specs(), wording, steps)

    def teach_last(self) -> int:
        """Make a procedure of the last task, without waiting for it to be repeated."""
        return lessons.teach_last(self.record)

    def remove_procedure(self, seq: int) -> None:
        """Drop a procedure. Its steps are not induced again, though they can be taught."""
        Repertoire(self.record).remove(seq)

    def hypotheses(self) -> list[Weighed]:
        """The newest hypotheses, each with the evidence for and against it."""
        return hypotheses.weighed(self.record)

    def suppose(self, claim: str, command: str, prediction: str) -> int:
        """Add a hypothesis: if the claim is true, the command's output holds the prediction."""
        return hypotheses.suppose(self.record, claim, command, prediction)

    def experiment(self, seq: int) -> Act:
        """Put a hypothesis's experiment to the gate. Its outcome is evidence, whenever it comes."""
        return hypotheses.experiment(self.record, self._gateway, seq)

    def pages(self) -> dict[str, int]:
        """The names in the notebook, each with the seq of its text."""
        return notebook.index(self.record)

    def page(self, name: str) -> Page:
        """The page of the notebook with this name, or with most of it."""
        return notebook.find(self.record, name).read(Page)

    def write_page(self, name: str, text: str) -> int:
        """Write a page of the notebook. An empty text tears the page out."""
        return notebook.write(self.record, name, text, "owner")

    # Skills and cards

    @property
    def skills(self) -> "Workshop":
        """Its skills, and the verified loop by which their text changes."""
        from sagekin.learning.skills.workshop import Workshop

        return Workshop(self.record, self.metered)

    def skill_progress(self) -> list["Progress"]:
        """How far each skill has come, and any edit that waits for the owner."""
        from sagekin.learning.skills import progress

        return progress.of_all(self.skills)

    def persona(self) -> "Persona":
        """The agent itself, as what its card is derived from."""
        from sagekin.record.identity import cards

        return cards.persona_of(self.whoami())

    def card(self) -> dict[str, Any]:
        """The agent card, which presents it and its skills to other agents."""
        skills = {skill.name: skill.text.encode() for skill in self.skills.readable().values()}
        return self.persona().card(skills)

    def publication(self, skill: Named, personas: Sequence[Path] = ()) -> "Publication":
        """Prepare a skill for the public, with our card or those of these persona files."""
        from sagekin.learning.skills import publication
        from sagekin.record.identity import cards

        self.skills.check_witnessed(skill)
        given = [cards.Persona.parse(cards.read(file), str(file)) for file in personas]
        found, today = self.skills.find(skill), self.record.clock().date().isoformat()
        return publication.prepare(found, given or [self.persona()], self.record.signer, today)

    # What `serve` does

    @property
    def is_serving(self) -> bool:
        """Whether `serve` is running for this home, in any process."""
        return modes.is_serving(self._home)

    def mode(self) -> Shift:
        """The mode that `serve` is in or, without it, the one that the energy calls for."""
        return modes.current(self._home)

    def schedule(
        self, when: str, text: str, *, tz: str | None = None, reminder: bool = False
    ) -> Scheduled:
        """`when` is cron or words. A `reminder` is only shown, and any other job is carried out."""
        zone = zone_named(tz) if tz else self.zone
        return schedules.add(self.record, text, when, zone, reminder=reminder)

    def jobs(self) -> list[Scheduled]:
        """The scheduled jobs and reminders, soonest first."""
        return schedules.upcoming(self.record)

    def reschedule(self, seq: int, text: str, when: str | None = None) -> Scheduled:
        """Change a job's text and, with `when`, its times. It gets a new seq."""
        return schedules.change(self.record, seq, text, when, self.zone)

    def unschedule(self, seq: int) -> None:
        """Remove a job or a reminder."""
        schedules.remove(self.record, seq)

    def order(self, text: str, *, said: int | None = None) -> int:
        """Add a standing order. A missing folder in the workspace is made for it.

        One that was `said` in a message is forgotten with it, and reads only what the law allows.
        """
        return self._orders.add(text, said)

    def orders(self) -> dict[int, Order]:
        """The standing orders, by seq."""
        return self._orders.all()

    def cancel_order(self, seq: int) -> None:
        """Withdraw a standing order, and stop watching a folder that only it needed."""
        self._orders.cancel(seq)

    def may_order_read(self, path: Path) -> bool:
        """Whether the law lets a standing order read this file or folder unasked."""
        return self._orders.may_read(path)

    def watch(self, folder: PathLike) -> int:
        """Remember its files, and each that is added or changed, while `serve` runs."""
        return self._sensors.watch(folder)

    def is_watched_by_law(self, folder: Path) -> bool:
        """Whether only orders from chat ask for it, so that the law rules on each of its files."""
        return self._sensors.is_watched_by_law(folder)

    def add_sensor(self, kind: str, target: str = "") -> int:
        """Add a sensor from a plugin, which is made from `target`."""
        return self._sensors.add_plugin(kind, target)

    def sensors(self) -> dict[int, Sense]:
        """The watched folders and the sensors from plugins, by seq."""
        return self._sensors.all()

    def remove_sensor(self, seq: int) -> None:
        """Stop a sensor, or stop watching a folder."""
        self._sensors.remove(seq)

    def sources(self) -> dict[str, int]:
        """How many observations each source has made, in the rollups of about the last day."""
        return attention.recent_counts(self.record)

    def compare(self, sources: Sequence[str]) -> int:
        """Declare that these sources measure the same thing."""
        return self._sensors.compare(sources)

    def comparisons(self) -> dict[int, Comparison]:
        """The groups of sources that are checked against one another, by seq."""
        return self._sensors.comparisons()

    def stop_comparing(self, seq: int) -> None:
        """Withdraw what `compare` declared."""
        self._sensors.stop_comparing(seq)

    @property
    def broker(self) -> Broker | None:
        """The owner's MQTT broker, if one is set."""
        return self._sensors.broker()

    def use_broker(self, url: str | None, topics: Sequence[str] = ()) -> None:
        """Listen to these topics, and offer `mqtt_publish`. Nothing is contacted yet."""
        self._sensors.use_broker(url, topics)

    def secrets_for(self, user: str) -> dict[str, str]:
        """What the home's own vault lends to a part of `serve`."""
        return self._home.vault.lent_to([user], [])

    def inbox(self, count: int = 20, *, seen_too: bool = False) -> list[Notice]:
        """Notifications not yet shown, each returned once. Reminders come even without `serve`."""
        schedules.fire_reminders(self.record)
        return (inbox.newest if seen_too else inbox.take_unread)(self.record, count)

    def unread(self) -> int:
        """How many notifications have not been shown."""
        return inbox.unread_count(self.record)

    def forward_inbox(self, url: str | None) -> None:
        """Have `serve` also POST each later notification there, as JSON."""
        forwarder.forward_to(self.record, url)

    # Language models

    @property
    def model(self) -> ModelChoice:
        """The language model that the owner has chosen, or the default."""
        return self._models.chosen()

    def use_model(
        self,
        spec: str,
        *,
        name: str | None = None,
        context: int | None = None,
        native_tools: bool | None = None,
        key: str | None = None,
    ) -> ModelChoice:
        """Choose the model. Nothing is fetched or contacted until it is needed.

        A server's `key` goes into the vault, and is sent to that server alone.
        """
        choice = ModelChoice(spec.strip(), name, context, native_tools).checked()
        self._models.choose(choice, key)
        return choice

    def probe_model(self) -> "Abilities":
        """Try the chosen model with a few short requests, and keep the settings that work."""
        from sagekin.models.probe import probe

        return probe(self.carrier)

    @property
    def stronger(self) -> ModelChoice | None:
        """The second model, if there is one."""
        return self._models.stronger()

    @property
    def wait(self) -> int:
        """The longest that the owner will wait while the model reads, in seconds."""
        return Budget.of(self.record).seconds

    def set_wait(self, seconds: int) -> None:
        """A look-up is given a hundredth of it to read in, a period a tenth, and a note all."""
        self.record.add(Draft(Wait(seconds), "owner"))

    def use_stronger(
        self,
        spec: str | None,
        *,
        name: str | None = None,
        context: int | None = None,
        native_tools: bool | None = None,
    ) -> None:
        """Choose a second model, for the kinds of request that the first keeps getting wrong."""
        choice = StrongerChoice((spec or "").strip(), name, context, native_tools)
        self._models.choose(choice.checked() if spec else choice)

    def try_model(
        self,
        candidate: str | Carrier,
        *,
        name: str | None = None,
        most: int = 20,
        on_case: Callable[[], object] = lambda: None,
    ) -> "ModelTrial":
        """Replay the agent's own checked cases on another model, and compare the two."""
        from sagekin.reports.model_trial import Examiner

        examiner = Examiner(self._home, self.index, self._models, self._gateway.specs)
        tried = ModelChoice(candidate.strip(), name) if isinstance(candidate, str) else candidate
        with Presence(self.home).held():
            return examiner.examine(tried, most, on_case)

    @property
    def carrier(self) -> Carrier:
        """The backend that runs the chosen model, opened at first use."""
        return self._models.carrier()

    def metered(
        self,
        must_yield: Callable[[], bool] | None = None,
        *,
        stronger: bool = False,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Carrier:
        """The carrier as the agent's own work uses it: each call is charged to its energy."""
        return self._models.metered(must_yield, stronger=stronger, cancelled=cancelled)

    def energy(self) -> float:
        """What is left of its budget for model work, from 0 to 100."""
        return energy(self.record)

    @staticmethod
    def engine() -> "Build":
        """The build of llama.cpp that runs model files, for all of this user's agents."""
        return pool.engine_build()

    @classmethod
    def use_engine(cls, program: str) -> "Build":
        """Choose that build. `program` is a llama-server, or `built-in`."""
        return pool.use_engine(program)

    def tune(self, on_progress: Callable[[str], object] = lambda line: None) -> "Tuned":
        """Find the fastest way to run the chosen model on this machine, and leave it in use."""
        from sagekin.models.tuner import tune

        with Presence(self.home).held(), disk.explained():
            return tune(self.model, on_progress)

    @staticmethod
    def stop_engines() -> int:
        """Unload the embedded engines now, rather than when they idle out. Returns how many."""
        return pool.stop_engines()

    # Identity

    def whoami(self) -> Identity:
        """The agent's id, name, key and workspace."""
        return self._home.identity()

    @property
    def profile(self) -> Profile:
        """The name, persona, workspace and time zone that the owner has set."""
        return self._home.profile()

    def set_profile(
        self,
        *,
        name: str | None = None,
        persona: str | None = None,
        workspace: PathLike | None = None,
        zone: str | None = None,
    ) -> Identity:
        """Change what is given. The id and the key stay."""
        self._home.set_profile(name, persona, workspace, zone)
        return self.whoami()

    @property
    def workspace(self) -> Path:
        """The folder in which its tools work."""
        return self._home.workspace()

    @property
    def zone(self) -> ZoneInfo:
        """The owner's time zone, which is the machine's until one is chosen."""
        return self._home.zone()

    def follow_zone(self) -> None:
        """Have the record's clock show the owner's time, after another process changed the zone."""
        self._home.follow_zone()

    @property
    def tokens(self) -> Tokens:
        """The tokens that let programs in over HTTP."""
        return Tokens(self.record)

    def secret(self, purpose: str) -> bytes:
        """A key for one purpose, which outlives a rotation."""
        return self._home.key.secret(purpose)

    def rotate_key(self) -> Identity:
        """Sign with a new key and destroy the old. Its checkpoints still verify."""
        self._home.rotate_key()
        return self.whoami()

    def lct(self) -> dict[str, object]:
        """The agent's Web4 Linked Context Token, as JSON-LD."""
        return self._home.context_token()

    # The record

    def status(self) -> Status:
        """How the agent stands now: its memory, its waiting work, its mode and its energy."""
        return status(self._home, self.index, self._gateway, self.model.spec)

    def faults(self) -> list[Fault]:
        """What is wrong now, each with its remedy. A model's server is asked if it is there."""
        sources = self.library() if self._library.has_faults() else []
        model, skills = self._models.fault(), self.skill_progress()
        return list(health.faults(self.status(), model, sources, skills))

    def trends(self, days: float = 1) -> Trends:
        """How it has fared over the last days, as series to plot."""
        return trends(self.record, days)

    def log(
        self, count: int = 20, *, kinds: Sequence[str] = (), before: int | None = None
    ) -> list[Event]:
        """The newest events, oldest first."""
        return self.record.last(count, *kinds, before=before)

    def timeline(
        self,
        query: str = "",
        *,
        kinds: Collection[str] = (),
        before: int | None = None,
        count: int = 50,
    ) -> list[Moment]:
        """The newest events below seq `before` that hold every word of `query`, in words."""
        return self._timeline.newest(query, kinds, before, count)

    def moment(self, event: Event, query: str = "", length: int = GIST_CHARACTERS) -> Moment:
        """One event as the timeline shows it, cut to `length` around the words of `query`."""
        return self._timeline.moment(event, query, length)

    def checkpoint(self) -> str:
        """A signed note to keep elsewhere. `verify` then exposes a rollback or a dropped tail."""
        return self._gateway.checkpoint()

    def verify(self, checkpoint: str | None = None) -> int:
        """Returns the number of events, or raises VerificationError with the first bad one."""
        return self._gateway.verify(checkpoint)

    def prove_inclusion(self, seq: int) -> Proof:
        """The proof, for someone else, that an event is in the log."""
        return audit.prove_inclusion(self.record, seq)

    def prove_consistency(self, checkpoint: str) -> Proof:
        """The proof, for someone else, that the log has only grown since a checkpoint."""
        return audit.prove_consistency(self.record, Checkpoint.parse(checkpoint))

    def rebuild(self) -> int:
        """Verify the log, then derive every view from it afresh. Returns the number of events."""
        events = audit.verify(self.record)
        self.record.rebuild()
        self.record.scrub()
        return events

    def backup(
        self, target: PathLike, passphrase: str | None = None, *, known_as: str = ""
    ) -> Path:
        """Write the whole agent, its private key included, to one file.

        `forget` names it as a copy that is out of reach: by its path, or as it is `known_as`.
        """
        return copies.back_up(self._home, target, passphrase, known_as)

    @classmethod
    def restore(cls, source: PathLike, home: PathLike, passphrase: str | None = None) -> Identity:
        """Make `home` the agent in a backup. Nothing is put there unless its log verifies."""

        def verify(unpacked: Path) -> None:
            with cls.open(unpacked, create=False) as agent:
                audit.verify(agent.record)

        path = Path(home).expanduser().absolute()
        copies.restore(source, path, passphrase, verify)
        with cls.open(path, create=False) as restored:
            return restored.whoami()

    def _memory_tools(self) -> Handlers:
        """What runs each of the tools that `actions/tools/memory.py` describes."""
        from sagekin.background.agenda import Agenda

        memory = MemoryHandlers(self.record, Selector(self.record, self.index))
        return {
            "recall": memory.recall,
            "remember": memory.remember,
            "search_result": memory.search_result,
            "notebook_write": partial(notebook.write_page, self.record),
            "notebook_read": partial(notebook.read_page, self.record),
            **Agenda(self._home, self._orders).handlers(),
        }
