"""Finding the episodes that a request resembles: one to follow, and one to be warned by."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sagekin.language.words import content_terms
from sagekin.learning.episodes import Episode, PastTask
from sagekin.learning.feedback import Feedback
from sagekin.models.encoders import Embedder
from sagekin.record import Event, Record
from sagekin.record.settings import taken_back

SHORTLIST = 8
LIKE = 0.7
"""A cosine, or with no embedder a share of words, between requests without their particulars."""
MOST_DEEDS, MOST_CHARACTERS = 5, 900
_PARTICULARS = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)|[\w*/~-]+(\.[a-z]\w{0,4})\b|\d+""", re.I
)


@dataclass(frozen=True)
class Precedents:
    example: PastTask | None = None
    warning: str = ""
    warned_by: int | None = None
    """The event that the warning's words come from."""


def gist(request: str) -> str:
    return _PARTICULARS.sub(lambda found: "file" if found[1] else "", request[:500])


def precedents(
    record: Record, request: str, past: Sequence[PastTask], embedder: Callable[[], Embedder | None]
) -> Precedents:
    """`past` is newest first. A success that the owner confirmed beats one that was not."""
    alike = _alike(gist(request), past, embedder() if past else None)
    failure = next((each for each in alike if not each.good and _cause(record, each)[0]), None)
    # A success from before a complaint may be the very thing that was complained of.
    since = failure.seq if failure and failure.judged is False else 0
    sound = [e for e in alike if e.good and _is_short(e) and (e.judged or e.seq > since)]
    example = max(sound, key=lambda each: bool(each.judged), default=None)
    if not failure or (example and example.seq > failure.seq and failure.judged is None):
        return Precedents(example)
    warning, warned_by = _cause(record, failure)
    return Precedents(example, warning, warned_by)


def terms_in(precedent: Event) -> set[str]:
    """All that a model could have copied from an example or a warning."""
    if precedent.holds(Feedback):
        return set(content_terms(precedent.read(Feedback).note))
    episode = precedent.read(Episode)
    done = [str(each) for step in episode.deeds for each in (*step.args.values(), step.result)]
    return set(content_terms(" ".join([episode.request, episode.cause, *done])))


def _alike(wanted: str, past: Sequence[PastTask], embedder: Embedder | None) -> list[PastTask]:
    terms = set(content_terms(wanted))
    gists = {each.seq: gist(each.episode.request) for each in past}
    shares = {}
    for text in dict.fromkeys(gists.values()):
        theirs = set(content_terms(text))
        shares[text] = len(terms & theirs) / max(1, len(terms | theirs))
    listed = sorted(filter(shares.get, shares), key=lambda text: -shares[text])[:SHORTLIST]
    if embedder and listed:
        own, *vectors = embedder.embed([wanted, *listed])
        shares = {text: float(own @ vector) for text, vector in zip(listed, vectors, strict=True)}
    near = [each for each in past if shares.get(gists[each.seq], 0) >= LIKE]
    return sorted(near, key=lambda each: -round(shares[gists[each.seq]], 1))


def _is_short(past_task: PastTask) -> bool:
    deeds = [each for each in past_task.episode.deeds if not each.failed]
    return 0 < len(deeds) <= MOST_DEEDS and sum(len(str(e.args)) for e in deeds) < MOST_CHARACTERS


def _cause(record: Record, past_task: PastTask) -> tuple[str, int]:
    """In the owner's words if there are any, and otherwise as it was recorded."""
    verdict, episode = (
        record.event(past_task.verdict) if past_task.verdict else None,
        past_task.episode,
    )
    note = verdict.read(Feedback).note if verdict and verdict.holds(Feedback) else ""
    if verdict and note and taken_back(record).isdisjoint(verdict.parents[1:]):
        return f"For a request like this, I have told you: {note[:300]}", verdict.seq
    if verdict and episode.deeds:
        last = f"{episode.deeds[-1].tool} {str(episode.deeds[-1].args)[:200]}"
        return f"For a request like this, I did not want: {last}", past_task.seq
    return f"The last try at this failed: {episode.cause}" if episode.cause else "", past_task.seq
