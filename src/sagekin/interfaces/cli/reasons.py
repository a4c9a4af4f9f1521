"""What `why` prints."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sagekin.interfaces.cli.app import brief
from sagekin.interfaces.cli.lines import WIDTH, act_line, hit_line

if TYPE_CHECKING:
    from sagekin.actions.guests import GuestAct, GuestOutcome
    from sagekin.language.intent import Meaning
    from sagekin.memory.salience import Appraisal
    from sagekin.memory.specialists.orchestrator import Refinement
    from sagekin.reports.explanations import Account, Explanation
    from sagekin.turn.replies import Reply


def why_lines(why: "Account", *, full: bool) -> Iterator[str]:
    from sagekin.reports.explanations import Explanation

    for cause in reversed(why.causes):
        yield f"#{cause.seq} {cause.kind}: {brief(cause.text, WIDTH)}"
    if why.appraisal:
        yield _salience(why.appraisal)
    if why.mode:
        yield ", because ".join(filter(None, [f"Mode: {why.mode.mode}", why.mode.reason]))
    if why.guest:
        yield from _guest(why.guest, why.guest_outcome)
    if isinstance(why, Explanation):
        yield from _turn(why)
        yield from _sent(why, full=full)
        yield from _costs(why.reply)
    else:
        yield from (f"{act_line(act)} {act.reason}".strip() for act in why.acts)


def meaning_line(meaning: "Meaning") -> str:
    if not meaning.kinds:
        return "Read as: unknown, since the classifier's model is missing"
    kinds = [f"{kind} {chance:.0%}" for kind, chance in meaning.kinds.items()]
    kinds += [f"in part {kind} {chance:.0%}" for kind, chance in meaning.also.items()]
    return f"Read as: {', '.join(kinds)}. A follow-up: {meaning.follows:.0%}"


def _guest(act: "GuestAct", outcome: "GuestOutcome | None") -> Iterator[str]:
    yield f"{act.guest}: {act.tool} {brief(json.dumps(act.args, ensure_ascii=False), WIDTH)}"
    if ruling := act.ruling:
        yield f"The law, for {act.ours}: {ruling.verdict} (rule {ruling.rule}). {ruling.reason}"
    else:
        yield "The law gave no ruling."
    if not outcome:
        yield "No outcome was reported."
    else:
        yield f"It failed: {brief(outcome.error, WIDTH)}" if outcome.failed else "It was done."


def _salience(appraisal: "Appraisal") -> str:
    scores = ", ".join(f"{name} {score:.2f}" for name, score in appraisal.scores.items())
    line = f"Salience {appraisal.salience:.2f} ({scores})"
    if appraisal.habit:
        line += f", after {appraisal.habit:.0%} was lost to habit"
    if appraisal.credence < 1:
        line += f", with its source believed at {appraisal.credence:.0%}"
    if appraisal.source == "owner":
        return f"{line}. You are always attended."
    verdict = "woke" if appraisal.wakes else "did not wake"
    return f"{line}. It {verdict} the agent, at a threshold of {appraisal.threshold:.2f}."


def _turn(why: "Explanation") -> Iterator[str]:
    reply = why.reply
    yield f"Asked: {brief(why.question, WIDTH)}"
    yield f"Reply #{why.seq}: {brief(reply.text, WIDTH)}"
    if reply.retried:
        yield f"It answered #{reply.retried} afresh."
    if reply.read_as:
        by = ", ".join(f"#{seq}" for seq in reply.glossed_by)
        yield f"{f'By {by}, it' if by else 'It'} took that to mean: {brief(reply.read_as, WIDTH)}"
    if reply.meaning:
        yield meaning_line(reply.meaning)
    yield from (f"Withheld, as it was unfounded: {brief(each, WIDTH)}" for each in reply.withheld)
    if reply.without:
        yield f"Switched off: {', '.join(reply.without)}"
    if reply.energy is not None:
        yield f"Mode: {reply.mode}, with energy {reply.energy:.0f}"
    if reply.skill:
        yield f"Skill: {reply.skill}"
    yield from (f"Trust: {each}" for each in reply.swayed)
    if reply.options:
        weighed = (f"{e.route} {e.value:.2f} (chance {e.chance:.0%})" for e in reply.options)
        yield f"Route: {reply.route}. Values: {', '.join(weighed)}"
    yield from (brief(each, WIDTH) for each in reply.learned)
    yield from map(_refinement, reply.refinements)
    if reply.offered:
        yield f"\nTools offered: {', '.join(reply.offered)}"
        yield from (f"  {act_line(act)}" for act in why.acts)
    yield "\nRecalled:" if reply.recalled else "\nNothing was recalled."
    hits = {hit.seq: hit for hit in why.records}
    for item in reply.recalled:
        fate = "cited" if item.seq in reply.cites else "sent" if item.sent else "did not fit"
        score = "" if item.score is None else f" {item.score:.2f}"
        line = hit_line(hits[item.seq], why.question) if item.seq in hits else f"#{item.seq}"
        yield f"  {fate} ({item.how}{score})  {line}"


def _refinement(done: "Refinement") -> str:
    parts = [f"budget {done.budget:g}", f"energy {' → '.join(f'{e:g}' for e in done.energies)}"]
    parts += [f"added #{seq}" for seq in done.added]
    parts += [f"doubted {word}" for word in done.doubts]
    return f"Specialist {done.specialist}: {'it broke' if done.broke else ', '.join(parts)}"


def _sent(why: "Explanation", *, full: bool) -> Iterator[str]:
    fixed = len(why.sent) - len(why.reply.messages)
    rest = f", after a fixed prefix of {fixed} messages (--full shows it)"
    yield f"\nSent{'' if full else rest}:"
    if why.reply.lent:
        yield f"  ({why.reply.lent} messages from the client's own history, which are not kept)"
    for message in why.sent if full else why.reply.messages:
        call = message.call if message.role == "assistant" else None
        content = f"{call.name} {call.args}" if call else message.content
        yield f"  {message.role}: " + content.replace("\n", "\n    ")


def _costs(reply: "Reply") -> Iterator[str]:
    carrier, ending = reply.carrier, reply.ending
    yield f"\nModel: {carrier.model} on {carrier.engine} ({carrier.where})"
    yield f"Weights: sha256 {carrier.weights_sha256 or 'unknown'}"
    yield f"System prompt: sha256 {reply.system_sha256}"
    spoke = ending.prompt_tokens or not reply.choices
    for each in (*reply.choices, ending) if spoke else reply.choices:
        counts = (each.prompt_tokens, each.cached_tokens, each.completion_tokens)
        prompt, cached, written = ("unknown" if count is None else count for count in counts)
        yield f"Tokens: {prompt} read, {cached} of them cached; {written} written ({each.finish})"
    yield f"Time: {reply.model_seconds:.1f} s in the model, {reply.own_seconds:.2f} s outside it"
