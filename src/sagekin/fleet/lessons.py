"""Procedures and skills that travel: packing one, testing it on our own cases, and adopting it."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import ClassVar

from sagekin.agent import Agent
from sagekin.background import inbox
from sagekin.errors import InputError
from sagekin.fleet import verdicts
from sagekin.fleet.messages import MAX_CASES, Lesson, Trial
from sagekin.fleet.society import Member
from sagekin.language import wording
from sagekin.learning import episodes
from sagekin.learning.episodes import PastTask
from sagekin.learning.procedures.induction import MOST_STEPS
from sagekin.learning.procedures.procedure import PATHS, Procedure, UnsureError
from sagekin.learning.procedures.repertoire import MAX_PROCEDURES
from sagekin.learning.skills import cases, history, lines
from sagekin.learning.skills.cases import CASES
from sagekin.learning.skills.skill import FILE, Skill
from sagekin.learning.trust import Mark, Trust
from sagekin.record import Draft, Record

ADOPTED, REJECTED, UNTESTED, PASSED = "adopted", "rejected", "untested", "passed"
MAX_OPEN = 100


@dataclass(frozen=True)
class Received:
    KIND: ClassVar[str] = "lesson"
    member: str
    name: str
    what: str
    lesson: Lesson


@dataclass(frozen=True)
class Judged:
    """Its parent is the lesson. The newest stands."""

    KIND: ClassVar[str] = "lesson-verdict"
    status: str
    finding: str


@dataclass(frozen=True)
class Offered:
    """One that is `untested` or has `passed` waits for the owner."""

    seq: int
    received: Received
    status: str
    finding: str


def pack(agent: Agent, named: str) -> Lesson:
    """A procedure by its number, or a skill. The requests that taught a procedure stay here."""
    for known in agent.procedures():
        if str(known.seq) == named.removeprefix("#"):
            if known.retired:
                raise InputError(f"Procedure #{known.seq} is retired: {known.retired}.")
            successes = len(agent.record.event(known.seq).parents)
            origin = "Taught by hand" if known.taught else f"Induced from {successes} successes"
            evidence = f"{origin}. {known.successes} of {known.runs} runs since went well."
            return Lesson(evidence, known.procedure)
    if named.removeprefix("#").isdecimal():
        raise InputError(f"There is no procedure {named}. `sagekin procedure list` shows them.")
    skill = agent.skills.find(named)
    known_cases = tuple(cases.read(skill.folder / CASES)[-MAX_CASES:])
    return Lesson(history.of(skill.folder).summary, skill=skill.text, cases=known_cases)


def receive(agent: Agent, sender: Member, lesson: Lesson) -> tuple[str, str]:
    known = offers(agent.record)
    for offer in known:
        if (offer.received.member, offer.received.lesson) == (sender.id, lesson):
            return offer.status, offer.finding
    if sum(offer.status in {UNTESTED, PASSED} for offer in known) >= MAX_OPEN:
        raise InputError(f"{MAX_OPEN} lessons are waiting for its owner already.")
    if procedure := lesson.procedure:
        if not 0 < len(procedure.steps) <= MOST_STEPS or not wording.is_plain_order(
            procedure.wording
        ):
            raise InputError("That is not a procedure that could have been learned.")
        what, judged = procedure.wording, _try_procedure(agent, procedure)
    else:
        what, judged = _skill_in(lesson).name, _try_skill(agent, lesson)
    with agent.record.writing():
        received = Received(sender.id, sender.name, what, lesson)
        seq = agent.record.add(Draft(received, "peer", "agent")).seq
        judged = _settle(agent, Offered(seq, received, "", ""), judged)
    return judged.status, judged.finding


def offers(record: Record) -> list[Offered]:
    judged = {e.parents[0]: e.read(Judged) for p in record.pages(Judged.KIND) for e in p if e.body}
    return [
        Offered(event.seq, event.read(Received), **vars(judged[event.seq]))
        for page in record.pages(Received.KIND)
        for event in page
        if event.body and event.seq in judged
    ]


def reconsider(agent: Agent) -> None:
    """A procedure that could not be tested is, once the agent has done such a chore itself."""
    for offer in offers(agent.record):
        procedure = offer.received.lesson.procedure
        if procedure and offer.status == UNTESTED:
            judged = _try_procedure(agent, procedure)
            if judged.status != UNTESTED:
                _settle(agent, offer, judged)


def decide(agent: Agent, seq: int, *, adopt: bool) -> None:
    """The owner's word, which overrules a test."""
    with agent.record.writing():
        offer = next((each for each in offers(agent.record) if each.seq == seq), None)
        if not offer or offer.status == ADOPTED:
            raise InputError(f"#{seq} is no lesson that waits. See `sagekin fleet lessons`.")
        if adopt:
            _adopt(agent, offer)
        judged = Judged(ADOPTED if adopt else REJECTED, "The owner said so.")
        agent.record.add(Draft(judged, "owner", parents=(seq,)))
        Trust(agent.record).testify([Mark(offer.received.member, "member", "valuation", adopt)])


def _settle(agent: Agent, offer: Offered, judged: Judged) -> Judged:
    """A procedure that does what we did ourselves is adopted. A skill's text needs the owner."""
    record, received = agent.record, offer.received
    with record.writing():
        if judged.status != UNTESTED:
            Trust(record).testify(
                [Mark(received.member, "member", "veracity", judged.status == PASSED)]
            )
        if judged.status == PASSED and received.lesson.procedure:
            _adopt(agent, offer)
            judged = replace(judged, status=ADOPTED)
        record.add(Draft(judged, "agent", "agent", parents=(offer.seq,)))
        waits = f" `sagekin fleet adopt {offer.seq}` takes it." * (
            judged.status in {UNTESTED, PASSED}
        )
        text = f"{received.what}: {judged.status}. {judged.finding}{waits}"
        inbox.post(record, f"{received.name} shared a lesson", text, (offer.seq,))
    return judged


def _adopt(agent: Agent, offer: Offered) -> None:
    """It keeps the origin `peer` or `document`, so that it taints the tasks that follow it."""
    lesson = offer.received.lesson
    if lesson.procedure:
        ours = [known.procedure for known in agent.procedures()]
        if lesson.procedure not in ours and len(ours) < MAX_PROCEDURES:
            agent.record.add(Draft(lesson.procedure, "peer", "agent", parents=(offer.seq,)))
        return
    skill = _skill_in(lesson)
    folder = Path(f"{agent.home.resolve()}-skills", f"lesson-{offer.seq}", skill.name)
    lines.replace(folder / FILE, skill.text.encode())
    for case in lesson.cases:
        lines.append(folder / CASES, vars(case))
    if old := _ours(agent, skill.name):
        if (old.folder / CASES).exists():
            shutil.copyfile(old.folder / CASES, folder / CASES)
        agent.skills.remove(skill.name)
    agent.skills.add(folder)


def _try_procedure(agent: Agent, procedure: Procedure) -> Judged:
    """Nothing is run. Its steps are compared with ours, on requests that it would have taken."""
    results = []
    for past in episodes.tasks(agent.record):
        values = wording.bind(procedure.wording, procedure.slots, past.episode.request)
        if values is not None:
            today = agent.record.event(past.seq).when.date().isoformat()
            same = _repeats(procedure, {"today": today, **values}, past)
            results += [same] if past.good else [False] * (same and past.judged is False)
    if not results:
        return Judged(UNTESTED, "No such request has been carried out here.")
    finding = f"It does what went well here in {sum(results)} of {len(results)} such requests."
    return Judged(PASSED if all(results) else REJECTED, finding)


def _repeats(procedure: Procedure, values: dict[str, str], past: PastTask) -> bool:
    deeds = [deed for deed in past.episode.deeds if not deed.failed]
    values |= {f"result{nth}": deed.result.strip() for nth, deed in enumerate(deeds, 1)}
    try:
        calls = [step.filled(values) for step in procedure.steps]
    except UnsureError:
        return False
    theirs = [_plain(call.name, call.args) for call in calls]
    return theirs == [_plain(deed.tool, deed.args) for deed in deeds]


def _plain(tool: str, args: Mapping[str, object]) -> tuple[str, Mapping[str, object]]:
    """Two models spell one act differently: a.txt goes to "old/", or to "./old/a.txt"."""
    paths = {name: PurePath(str(args[name])) for name in PATHS & args.keys()}
    is_a_file = "source" in paths and paths["source"].suffix
    if is_a_file and str(args.get("target")).endswith("/"):
        paths["target"] /= paths["source"].name
    return tool, {**args, **paths}


def _try_skill(agent: Agent, lesson: Lesson) -> Judged:
    """Against our skill of that name, on its cases. Without one, against none, on the sender's."""
    theirs = _skill_in(lesson)
    ours = _ours(agent, theirs.name)
    own = tuple(cases.read(ours.folder / CASES)[-MAX_CASES:]) if ours else ()
    if not (own or lesson.cases):
        return Judged(UNTESTED, "There are no cases, here or from the sender.")
    trial = Trial(ours.body if ours else "", theirs.body, own or lesson.cases)
    verdict, finding = verdicts.on_trial(agent, trial)
    status = {verdicts.AGREE: PASSED, verdicts.DISAGREE: REJECTED}.get(verdict, UNTESTED)
    return Judged(status, f"On {'our' if own else 'the sent'} cases, {finding}")


def _skill_in(lesson: Lesson) -> Skill:
    return Skill.parse(Path("lesson"), lesson.skill)


def _ours(agent: Agent, name: str) -> Skill | None:
    return next((each for each in agent.skills.readable().values() if each.name == name), None)
