"""The tests by which the planner tells one kind of message from another that is worded like it."""

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

from sagekin.language import intent, marks, verbs
from sagekin.language.chores import Chore, chores_in
from sagekin.language.intent import SURE, VERY_SURE
from sagekin.language.words import content_terms, spaced
from sagekin.learning.routes import GOOD_MATCH
from sagekin.memory.surveys import WHOLE, Survey
from sagekin.turn.context import Context
from sagekin.turn.gathering import Gathered, Selection
from sagekin.turn.offers import (
    EVERYDAY,
    FILES,
    OPERATIONS,
    OUTLINE,
    TALK,
    TIMED_KINDS,
    TOOLS_FOR,
)
from sagekin.turn.plans.chores import routing
from sagekin.turn.plans.protocol import Trace
from sagekin.turn.plans.restating import QUESTION_CHARACTERS
from sagekin.turn.reading import Reading
from sagekin.turn.scope import POSSIBLE, SELECTION
from sagekin.turn.steps import Step

PLAINLY_TALK, MAY_ASK = 0.8, 0.4
_GENERAL = {*FILES, *OPERATIONS, "remember", "recall", "run", "fetch"}
KNOWN_TOOLS = {*_GENERAL, *EVERYDAY}


def is_for_memory(
    reading: Reading, context: Context, workspace: Path, names_a_list: Callable[[str], bool]
) -> bool:
    """A question about the owner's notes is worded much like one about a list or a file."""
    meaning, scope, words = reading.meaning, reading.scope, reading.heard.owners_words
    if reading.corrects and reading.corrects.offered and not reading.heard.said.asks:
        return False
    if set(reading.offered.names) - KNOWN_TOOLS:
        return False
    rival, may_be = meaning.chance(*TOOLS_FOR, "files"), meaning.chance("memory") >= POSSIBLE
    is_open = may_be and rival < SURE and scope.chance >= MAY_ASK
    if not (scope.is_sure or scope.may_be(SELECTION) or is_open):
        return False
    if meaning.also.get("reminder", 0) >= SURE:
        return False
    if marks.has_sum(words) or marks.has_url(words) or marks.has_command(words):
        return False
    if any((workspace / name).exists() for name in marks.file_names(words)):
        return False
    gathered = context.gathered()
    if gathered and _is_named(gathered):
        is_a_change = not scope.is_sure and rival - meaning.chance("listing") >= 0.5
        return not (is_a_change or (meaning.chance("listing") >= SURE and names_a_list(words)))
    best = max((item.judgement or 0 for item in context.findings().evidence), default=0)
    is_likelier = scope.is_sure and scope.chance > rival
    return (is_likelier and bool(gathered)) or ((is_likelier or is_open) and best > GOOD_MATCH)


def only_asks(reading: Reading) -> bool:
    """Whether it is a question, though its words may also fit a chore."""
    if verbs.changes_asked(reading.text):
        return False
    if reading.meaning.in_any_part("files") < SURE:
        may_ask = reading.scope.is_sure and reading.meaning.kind != "files"
        return reading.is_for_memory or may_ask or reading.is_surely("memory")
    return bool(reading.heard.said.asks) and all(
        each.kind in {"find", "read"} and each.chance >= VERY_SURE
        for each in chores_in(reading.text)
    )


def leans_on_talk(reading: Reading) -> bool:
    """Whether it follows a turn that used no tool, and does not itself plainly ask for one."""
    about, words = reading.about, reading.heard.owners_words
    is_plain = reading.meaning.in_any_part("files") >= SURE or marks.has_path(words)
    return bool(about and not (about.offered or about.asking or is_plain))


def is_for_a_file(reading: Reading, context: Context, workspace: Path) -> bool:
    """Only the workspace shows that some messages are about a file, which memory lacks."""
    meaning = reading.meaning
    is_unclear = not reading.is_surely(meaning.kind) and meaning.chance(*TOOLS_FOR) < SURE
    if OUTLINE in reading.offered.names or not reading.stands_alone:
        return False
    if not (reading.is_personal or is_unclear):
        return False
    chore = Chore.of(reading.heard.owners_words)
    if not routing.may_be_for_a_file(chore, workspace, asks=reading.is_personal):
        return False
    evidence = () if (gathered := context.gathered()) else context.findings().evidence
    is_known = gathered.evidence if isinstance(gathered, Survey) else gathered
    return not (is_known or any((item.judgement or 0) > 0 for item in evidence))


def has_looked_in_vain(reading: Reading, context: Context, steps: Sequence[Step]) -> bool:
    """Whether a note has more of a question's subject than what was seen in the workspace has."""
    looks = [step for step in steps if step.call.name != OUTLINE]
    if not looks or any(step.call.name not in {"find_files", "read_file"} for step in looks):
        return False
    if marks.has_path(reading.text) or any(step.status != "done" for step in looks):
        return False
    subject = set(intent.unusual_terms(reading.text, "files", folder=intent.REQUESTS))

    def shared(text: str) -> int:
        return len(subject.intersection(content_terms(spaced(text))))

    noted = [shared(each.line) for each in context.findings().evidence if context.is_a_note(each)]
    seen = shared(" ".join(f"{step.subject} {step.text}" for step in looks))
    return max(noted, default=0) > seen


def _is_named(gathered: Gathered) -> bool:
    """Whether the question's own words led to it."""
    if isinstance(gathered, Selection):
        return gathered.is_named
    return not isinstance(gathered, Survey) or gathered.kind == WHOLE


def asks_about_today(reading: Reading, today: date) -> bool:
    """For all that the day holds, and nothing else."""
    heard, meaning, period = reading.heard, reading.meaning, reading.scope.period
    if (
        not heard.is_all_the_owners
        or heard.pause
        or reading.skill
        or (reading.about and reading.about.asking)
    ):
        return False
    if any(
        chance >= SURE
        for kind, chance in meaning.also.items()
        if kind in TOOLS_FOR.keys() - {"agenda"}
    ):
        return False
    is_today = period is not None and period.first == period.last == today
    if meaning.chance("briefing") >= SURE:
        is_about_an_act = reading.about and reading.about.offered  # As "what is on it now?" is.
        return is_today or not (period or is_about_an_act)
    subject = intent.unusual_terms(
        reading.scope.question, "agenda", "briefing", folder=intent.REQUESTS
    )
    return is_today and meaning.chance("agenda", "briefing") >= SURE and not subject


def crosses_languages(reading: Reading, context: Context) -> bool:
    """Whether it is a short question for memory, in a language that its notes are not in."""
    heard, about = reading.heard, reading.about
    if not (reading.language and heard.is_all_the_owners) or reading.skill or heard.pause:
        return False
    follows_one = about and not about.offered and intent.chance_of("memory", about.asked) >= SURE
    is_a_question = reading.is_surely("memory") or (follows_one and heard.text.endswith("?"))
    is_short = len(heard.text) <= QUESTION_CHARACTERS
    return bool(is_a_question and is_short) and context.is_in_another_language()


def may_need_a_tool(reading: Reading) -> bool:
    """Whether the classifier, which offered none, could be wrong about it."""
    is_request = reading.heard.owners_words and not (reading.skill or reading.wants_writing)
    return bool(is_request) and reading.meaning.chance(*TALK) < PLAINLY_TALK


def also_asks(reading: Reading, context: Context) -> bool:
    """Whether a part of a request is a question that a record answers."""
    parts = intent.parts_of(reading.heard.owners_words)
    if not any(intent.chance_of("memory", part) >= VERY_SURE for part in parts):
        return False
    return any((item.judgement or 0) > GOOD_MATCH for item in context.findings().evidence)


def is_beyond_us(reading: Reading, context: Context) -> bool:
    """Not if a record plainly answers it, as one may "where are the lights?"."""
    evidence = () if reading.skill else context.findings().evidence
    return not (reading.skill or any((item.judgement or 0) > GOOD_MATCH for item in evidence))


def is_everyday(reading: Reading, trace: Trace) -> bool:
    """Whether reminders, lists and sums are all that it is likely to be about."""
    meaning, others = reading.meaning, set(trace.offered) - {*EVERYDAY, "python"}
    if not meaning.kinds or "agenda" not in trace.offered or reading.skill or others - _GENERAL:
        return False
    if marks.has_path(reading.heard.owners_words):
        return meaning.kind in TIMED_KINDS and meaning.also.get("files", 0) < SURE
    return not others or meaning.chance(*TOOLS_FOR) > meaning.in_any_part("files", "command")
