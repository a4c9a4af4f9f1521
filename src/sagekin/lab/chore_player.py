"""A throwaway agent doing the lab's chores, through `ask` and `feedback` as anyone's would."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from sagekin.agent import Agent
from sagekin.lab.worlds.chores import Chore
from sagekin.turn.replies import Answer


class _UnwantedError(Exception):
    """Rolls a transaction back."""


@contextmanager
def unremembered(agent: Agent) -> Iterator[None]:
    """Nothing that happens inside is kept, so that one trial cannot teach the next."""
    with suppress(_UnwantedError), agent.record.writing():
        yield
        raise _UnwantedError


def do(agent: Agent, chore: Chore, without: Collection[str]) -> tuple[bool, list[Answer]]:
    """The owner approves what waits, and then says whether it was right."""
    workspace = agent.workspace
    shutil.rmtree(workspace, ignore_errors=True)
    workspace.mkdir()
    for name, text in chore.before.items():
        (workspace / name).write_text(text)
    answers = [agent.ask(chore.request, new=True, without=without)]
    while waiting := agent.pending():
        act = waiting[0].act
        targets = act.decision.targets if act.decision else ()
        stays_inside = all(each.place == "workspace" for each in targets)
        (agent.approve if stays_inside else agent.deny)(act.seq)
        answers += agent.resume()
    files = (path for path in workspace.rglob("*") if path.is_file())
    done = chore.is_done({str(path.relative_to(workspace)): path.read_text() for path in files})
    agent.feedback(answers[-1].seq, done, "" if done else chore.complaint)
    return done, answers
