"""Replies about the agent itself, which code writes since the model knows nothing of it.

Undoing, forgetting and importing are the owner's own acts, and a classifier's guess is not the
owner's word. So these replies give the command, and do nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass

from sagekin.actions.acts import Act, Acts
from sagekin.language.excerpts import excerpt
from sagekin.learning.routes import GOOD_MATCH
from sagekin.record import Record
from sagekin.turn.context import Context
from sagekin.turn.conversation import NOTE_CHARACTERS
from sagekin.turn.messages import said_in
from sagekin.turn.plans.protocol import Plan, Trace
from sagekin.turn.plans.statement import ACTS_READ, MOST_TOLD, Statement, StatementPlan
from sagekin.turn.reading import Reading
from sagekin.turn.report import line_of
from sagekin.turn.steps import Step

IMPORT = (
    "`sagekin import PATH` brings a folder or an export into my memory, and `sagekin sources` "
    "adds a mailbox or a calendar. On the web page, use the Library."
)
HELP = f"""\
Ask in your own words. I can:
- remember what you tell me, and answer from that and from your notes, mail and chats;
- set, move and cancel reminders, keep lists, and do sums;
- draft, summarise and translate;
- find, rename, sort and edit the files in my workspace, which `sagekin init --workspace DIR` sets.
{IMPORT}
I cannot search the web or send anything, unless you add a tool for it.
If I get you wrong, say what you meant."""


@dataclass(frozen=True)
class Itself:
    record: Record
    portrait: Callable[[], Statement | None]

    def plan(self, reading: Reading, context: Context) -> Plan | None:
        """None if the message is not surely about the agent, or a tool can see to it."""
        kind = reading.meaning.kind
        is_its_own = reading.heard.is_in_person and not (reading.heard.pause or reading.skill)
        if not (is_its_own and reading.is_surely(kind)):
            return None
        if reading.about and kind not in {"undo", "forget"}:  # As in "what can it do?".
            return None
        writers: dict[str, Callable[[], Statement | None]] = {
            "help": lambda: Statement(HELP, ()),
            "import": lambda: Statement(f"I have read nothing new. {IMPORT}", ()),
            "portrait": self.portrait,
            "undo": lambda: self._undoing(reading),
            "forget": lambda: self._forgetting(reading, context),
        }
        if not (said := writers[kind]() if kind in writers else None):
            return None
        trace = Trace(kind, needs_model=bool(reading.language), quoted=said.seqs)
        return StatementPlan(trace, said.text)

    def _undoing(self, reading: Reading) -> Statement | None:
        acts = Acts(self.record)
        before = reading.history[-1:]
        latest = [a for e in before for a in acts.of_task(self.record.event(e.seq).parents[0])]
        done = [act for act in latest if act.status == "done"]
        opening = "I have undone nothing, since that takes your own command."
        if not (undoable := list(filter(_can_be_undone, done))):
            if any(act.tool in {"remind", "schedule"} for act in done):
                return None  # `cancel` takes that back.
            if any(act.tool in {"reschedule", "cancel"} for act in done):
                return Statement("I have undone nothing. Tell me when the reminder should be.", ())
            opening = "My last reply changed no file."
            undoable = list(filter(_can_be_undone, acts.last(ACTS_READ)))[-1:]
        lines = [
            f"`sagekin undo {act.seq}` takes this back: {line_of(Step.of(act))}"
            for act in reversed(undoable)
        ]
        if lines:
            lines.append("On the web page, press Undo beside that act.")
        return Statement("\n".join([opening, *lines]), tuple(map(acts.last_event, undoable)))

    def _forgetting(self, reading: Reading, context: Context) -> Statement:
        """The request may repeat the very words, so it is to be erased with them."""
        evidence = context.findings().evidence
        found = {e.seq: e.line for e in evidence if (e.judgement or 0) > GOOD_MATCH}
        if not found and (about := reading.about):
            said = self.record.event(self.record.event(about.seq).parents[0])
            found = {said.seq: excerpt(said_in(said).text, (), NOTE_CHARACTERS)}
        seqs = tuple(found)[:MOST_TOLD]
        lines = ["I have erased nothing, since that takes your own command, and is for good."]
        if seqs:
            numbers = " ".join(map(str, (*seqs, reading.heard.event.seq)))
            lines.append(f"`sagekin forget {numbers}` erases your request, and this:")
            lines += [f"- {found[seq]} [#{seq}]" for seq in seqs]
        lines.append(
            "Other records may say the same. `sagekin forget --match WORDS` erases all that hold "
            "those words. On the web page, the Library does that."
        )
        return Statement("\n".join(lines), seqs)


def _can_be_undone(act: Act) -> bool:
    return act.status == "done" and bool(act.outcome and act.outcome.changes)
