"""Who chooses a turn's acts: an investigation, a procedure, or a model with precedents."""

from sagekin.actions.acts import Acts
from sagekin.actions.tools.protocol import BUILT_IN, ToolSpec
from sagekin.home import Home
from sagekin.language import verbs
from sagekin.learning import demonstrations, episodes
from sagekin.learning.episodes import PastTask
from sagekin.learning.policies import PROCEDURE, STRONGER
from sagekin.learning.procedures.repertoire import Repertoire
from sagekin.loop import arbitrating, investigating
from sagekin.loop.composing import fitted
from sagekin.loop.investigating import Investigation
from sagekin.loop.replaying import Replay
from sagekin.models.carriers.protocol import Carrier, ToolCall
from sagekin.record.events import is_foreign
from sagekin.tasks.course import Course
from sagekin.tasks.task import SEARCH, Opening, Task
from sagekin.turn.plans.task_prompt import Example
from sagekin.turn.replies import Turn
from sagekin.turn.steps import Step

RESULT_CHARACTERS = 200


def carrier_for(home: Home, turn: Turn) -> Carrier:
    return home.metered(
        turn.must_yield, stronger=turn.route == STRONGER, cancelled=turn.via.cancelled
    )


def open_course(home: Home, turn: Turn) -> Course | None:
    """With the steps that it took before it was paused. None if no tool bears on the message."""
    if course := _investigation(home, turn) or _replay(home, turn) or _task(home, turn):
        course.steps = [Step.of(act) for act in Acts(home.record).of_task(turn.heard.seq)]
    return course


def hand_back(home: Home, turn: Turn, replay: Course) -> Course | None:
    """A procedure that stopped before any step failed is not to blame for what follows."""
    turn.learned.append(f"The procedure gave way to the model: {replay.gave_up}")
    if all(step.status != "failed" for step in replay.steps):
        arbitrating.for_a_task(home, turn, None)
    if task := _task(home, turn):
        task.steps = replay.steps
    return task


def _investigation(home: Home, turn: Turn) -> Course | None:
    if "hypotheses" in turn.without or not turn.is_all_orders:
        return None
    if not (subject := investigating.asked_about(home.record, turn.said.text, turn.heard)):
        return None
    turn.offered = ["run"]
    return Investigation(home.record, carrier_for(home, turn), subject, turn)


def _replay(home: Home, turn: Turn) -> Course | None:
    allowed = turn.is_all_orders and "procedures" not in turn.without
    found = Repertoire(home.record).find(turn.said.text) if allowed else None
    if found and turn.passed_over & {step.tool for step in found[0].procedure.steps}:
        found = None
    if found or turn.offered:
        arbitrating.for_a_task(home, turn, found[0].seq if found else None)
    if not found:
        return None
    known, values = found
    turn.offered += [step.tool for step in known.procedure.steps]
    if turn.route != PROCEDURE:
        return None
    turn.procedure = known.seq
    turn.learned.append(f"Procedure #{known.seq}: {known.procedure.wording}")
    return Replay(known, values, home.workspace, home.record.clock().date())


def _task(home: Home, turn: Turn) -> Task | None:
    if not turn.offered:
        return None
    carrier = carrier_for(home, turn)
    specs = [spec for spec in home.tools.specs() if spec.name in {*turn.offered, SEARCH}]
    notes = [turn.about.note] if turn.about else []
    notes += [f"(How to do it:\n{fitted(turn, carrier, 4)})"] if turn.skill else []
    if any(map(_wants_a_path, specs)):
        notes.append(f"(The workspace is {home.workspace})")
    if turn.pages:
        notes.append(f"(Pages in your notebook: {', '.join(turn.pages)})")
    found = demonstrations.precedents(
        home.record, turn.said.text, _usable(home, turn, specs), home.index.encoder
    )
    if found.warning:
        notes.append(f"({found.warning})")
    example = _example(found.example) if found.example else None
    instructions = list(turn.instructions.values())
    task = Task(
        carrier,
        home.profile,
        specs,
        Opening(turn.said.text, home.workspace, notes, instructions, example),
    )
    if found.example:
        task.drawn_on.append(found.example.seq)
        turn.learned.append(f"Example #{found.example.seq}: {found.example.episode.request}")
    if found.warned_by:
        task.drawn_on.append(found.warned_by)
        turn.learned.append(f"Warning #{found.warned_by}: {found.warning}")
    return task


def _usable(home: Home, turn: Turn, specs: list[ToolSpec]) -> list[PastTask]:
    """An episode that read foreign words taints, so it is left out if that could void a grant."""
    if "demonstrations" in turn.without or not turn.stands_alone:
        return []
    lasting = "delete_file" in verbs.changes_asked(turn.said.text) or any(
        spec.effect in {"command", "outward"} for spec in specs
    )
    offered = {spec.name for spec in specs}
    return [
        each
        for each in episodes.tasks(home.record)
        if each.seq < turn.heard.seq and not (lasting and is_foreign(each.origin))
        if offered.issuperset(deed.tool for deed in each.episode.deeds)
    ]


def _example(lived: PastTask) -> Example:
    deeds = (deed for deed in lived.episode.deeds if not deed.failed)
    steps = [(ToolCall(d.tool, d.args), d.result[:RESULT_CHARACTERS].strip() or "…") for d in deeds]
    return Example(lived.episode.request, steps)


def _wants_a_path(spec: ToolSpec) -> bool:
    """Another program's tools do not start their paths in the workspace unasked."""
    names = " ".join(spec.parameters.get("properties", ()))
    return spec.source != BUILT_IN and any(word in names for word in ("path", "dir", "repo"))
