"""Attending to a message: the conversation so far, a skill, and the tools that bear on it."""

from sagekin.home import Home, trusting
from sagekin.language import remarks, tool_hints, verbs
from sagekin.learning import equivalents, notebook
from sagekin.learning.feedback import MAX_NOTE, Feedback
from sagekin.learning.skills.shelf import Shelf
from sagekin.learning.trust import Trust
from sagekin.memory import instructions
from sagekin.turn import offers
from sagekin.turn.conversation import exchanges_up_to, last_reply, referred_to
from sagekin.turn.replies import Turn


def attend(home: Home, turn: Turn) -> None:
    """Only the owner's own words choose a skill or a tool. A sensor's or a peer's cannot."""
    text, remembers = turn.orders, "memory" not in turn.without
    if remembers:
        turn.instructions = instructions.in_force(home.record)
    if remembers and not turn.offered:
        is_ours = turn.via.history is None
        last = last_reply(home.record, turn.said.thread) if is_ours else turn.follows
        turn.history = exchanges_up_to(home.record, last)
    if not text:
        return
    turn.about = turn.about or referred_to(text, turn.history)
    matcher = offers.Matcher(home.index.encoder, home.home)
    shelf = {} if "skills" in turn.without else Shelf(home.record).readable()
    apt = matcher.skill(text, {skill.name: skill.description for skill in shelf.values()})
    turn.skill = next(((seq, skill) for seq, skill in shelf.items() if skill.name == apt), None)
    if turn.offered:
        return
    orders, added = tool_hints.without_material(text) if turn.skill else text, home.added_tools()
    names = [*matcher.tools(orders, added), *(turn.about.offered if turn.about else ())]
    trust = Trust(home.record, heeded="trust" not in turn.without)
    better = equivalents.passed_over(
        orders,
        [spec for spec in added if spec.name in names],
        lambda spec: matcher.equivalents(spec, added),
        lambda name: trust.tally(name, "tool"),
    )
    turn.passed_over = set(better)
    turn.swayed += [
        f"{rival} was offered in place of {name}: {trust.tally(name, 'tool')}."
        for name, rival in better.items()
    ]
    turn.offered = [
        n for n in tool_hints.tools_for(orders) if remembers or n not in {"recall", "remember"}
    ] + [better.get(n, n) for n in names]
    if "notebook" not in turn.without:
        turn.offered += _notebook(home, turn, orders)


def _notebook(home: Home, turn: Turn, orders: str) -> list[str]:
    """The model is shown only the names of pages, and opens one if it needs to."""
    turn.pages = notebook.bearing_on(home.record, orders)
    named = tool_hints.names_the_notebook(orders)
    if named and not turn.pages:
        turn.pages = dict(list(notebook.index(home.record).items())[-notebook.MENTIONED :])
    tools = ["notebook_read"] if turn.pages else []
    if named or (turn.pages and verbs.changes_asked(orders)):
        tools.append("notebook_write")
    return tools


def take_as_correction(home: Home, turn: Turn) -> None:
    """A message such as "No, it belongs in bills" is a verdict on the reply before it."""
    last = turn.history[-1] if turn.history and turn.is_the_owners else None
    if last and (last.offered or last.cited) and remarks.corrects_a_reply(turn.said.text):
        verdict = Feedback(good=False, note=turn.said.text[:MAX_NOTE])
        trusting.give(home.record, home.record.event(last.seq), verdict, turn.heard.seq)
