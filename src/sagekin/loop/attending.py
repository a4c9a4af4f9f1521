"""Attending to a message: the conversation so far, a skill, and the tools that bear on it."""

from sagekin.governance.acts import Acts
from sagekin.home import Home
from sagekin.learning import equivalents
from sagekin.learning.trust import Trust
from sagekin.loop.composing import fitted
from sagekin.memory import instructions
from sagekin.reasoning.carriers.protocol import Carrier
from sagekin.routines.errands import Errand
from sagekin.skills.shelf import Shelf
from sagekin.tasks import offering
from sagekin.tasks.steps import Step
from sagekin.tasks.task import SEARCH, Opening, Task
from sagekin.tools.protocol import BUILT_IN, ToolSpec
from sagekin.turns import Turn, recent, referred_to


def attend(home: Home, turn: Turn) -> None:
    """Only the owner's own words choose a skill or a tool. A sensor's or a tutor's cannot."""
    text = turn.said.orders if isinstance(turn.said, Errand) else turn.said.text
    remembers = "memory" not in turn.without
    if remembers:
        turn.instructions = instructions.in_force(home.record)
    if remembers and not turn.offered:
        turn.history = recent(home.record, turn.said.thread)
    if not text:
        return
    turn.about = turn.about or referred_to(text, turn.history)
    matcher = offering.Matcher(home.index.encoder, home.home)
    shelf = {} if "skills" in turn.without else Shelf(home.record).readable()
    apt = matcher.skill(text, {skill.name: skill.description for skill in shelf.values()})
    turn.skill = next(((seq, skill) for seq, skill in shelf.items() if skill.name == apt), None)
    if turn.offered:
        return
    orders, added = offering.without_material(text) if turn.skill else text, home.added_tools()
    names = [*matcher.tools(orders, added), *(turn.about.offered if turn.about else ())]
    trust = Trust(home.record, heeded="trust" not in turn.without)
    better = equivalents.passed_over(
        orders,
        [spec for spec in added if spec.name in names],
        lambda spec: matcher.equivalents(spec, added),
        lambda name: trust.tally(name, "tool"),
    )
    turn.swayed += [
        f"{rival} was offered in place of {name}: {trust.tally(name, 'tool')}."
        for name, rival in better.items()
    ]
    turn.offered = offering.built_in(orders, memory=remembers) + [better.get(n, n) for n in names]


def open_task(home: Home, turn: Turn, carrier: Carrier) -> Task:
    """With the steps that it took before it was paused."""
    specs = [spec for spec in home.tools.specs() if spec.name in {*turn.offered, SEARCH}]
    notes = [turn.about.note] if turn.about else []
    notes += [f"(How to do it:\n{fitted(turn, carrier, 4)})"] if turn.skill else []
    notes += [f"(The workspace is {home.workspace})"] * any(map(_wants_a_path, specs))
    opening = Opening(turn.said.text, home.workspace, notes, list(turn.instructions.values()))
    task = Task(carrier, home.profile, specs, opening)
    task.steps = [Step.of(act) for act in Acts(home.record).of_task(turn.heard.seq)]
    return task


def _wants_a_path(spec: ToolSpec) -> bool:
    """Another program's tools do not start their paths in the workspace unasked."""
    names = " ".join(spec.parameters.get("properties", ()))
    return spec.source != BUILT_IN and any(word in names for word in ("path", "dir", "repo"))
