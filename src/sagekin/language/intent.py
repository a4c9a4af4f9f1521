"""What a sentence means, as judged by classifiers that are trained on the files in `examples/`.

Each folder there is one classifier, and each file in it is one label, with an example on each line.
To mend a misreading, add sentences like it: the classifier is trained again at its next use.
"""

import hashlib
import logging
import re
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from sagekin.language.classifier import REACH, RIDGE, Adjustment, Classifier, Floats
from sagekin.language.words import content_terms, sentences
from sagekin.models import sentences as model
from sagekin.models.sentences import Arrays, SentenceEncoder

log = logging.getLogger(__name__)

REQUESTS, CONTEXT, TIMES, REPEATS, LISTS = "requests", "context", "times", "repeats", "lists"
REPLIES, SCOPES, PERIODS, WRITING = "replies", "questions", "periods", "writing"
CHORES, COPIES, RESULTS, SENDERS = "chores", "copies", "results", "senders"
RESPONSES, MEANT, EDITS, EXTENTS = "responses", "meant", "edits", "extents"
FOLDERS = (
    REQUESTS,
    CONTEXT,
    TIMES,
    REPEATS,
    LISTS,
    REPLIES,
    SCOPES,
    PERIODS,
    WRITING,
    CHORES,
    COPIES,
    RESULTS,
    SENDERS,
    RESPONSES,
    MEANT,
    EDITS,
    EXTENTS,
)
QUESTIONS = frozenset({"memory", "general", "clock", "recap"})
"""The kinds of request that only ask, and so tell nothing of the world."""
MOST_SENTENCES = 4
READ_CHARACTERS = 2000
NEGLIGIBLE = 0.05
SURE = 0.6
"""The chance at which a message is taken to be of one kind, where a mistake would do harm."""
VERY_SURE = 0.85
FEWEST_WORDS = 4
USUAL = 3
"""A word in this many examples of one kind of question is part of how that is asked."""
_QUOTED_TURN = re.compile(r"""^\W{0,3}(?:user|human)\W{0,3}[:>]|["']role["']:""", re.I | re.M)
"""How programs mark a speaker in a transcript."""
_TASK = "### Task:\n"
"""The heading that Open WebUI puts above each of its own prompts."""
_training = threading.Lock()


@dataclass(frozen=True)
class Meaning:
    """`kinds` is empty if there was no classifier to ask."""

    kinds: dict[str, float] = field(default_factory=dict)
    """The chance of each kind of request that is worth naming, the likeliest first."""
    also: dict[str, float] = field(default_factory=dict)
    """The kinds that one of its sentences is likelier to be than the whole is."""
    follows: float = 0.0
    """The chance that it makes sense only with the turn before it."""

    @property
    def kind(self) -> str:
        return next(iter(self.kinds), "")

    def chance(self, *kinds: str) -> float:
        """That the message as a whole is of one of these kinds."""
        return sum(self.kinds.get(each, 0.0) for each in kinds)

    def in_any_part(self, *kinds: str) -> float:
        """That the whole, or one of its sentences, is."""
        return max(self.chance(*kinds), *(self.also.get(each, 0.0) for each in kinds))

    @property
    def is_follow_up(self) -> bool:
        return self.follows >= SURE


def meaning_of(text: str, adjustment: Adjustment | None = None) -> Meaning:
    """A message may ask for two things, so each of its first sentences is also read alone."""
    text = text[:READ_CHARACTERS].strip()
    whole, parts = _kinds(text, adjustment), sentences(text)[:MOST_SENTENCES]
    also: dict[str, float] = {}
    for part in parts if len(parts) > 1 else ():
        for kind, chance in _kinds(part, adjustment).items():
            if chance > max(whole.get(kind, 0.0), also.get(kind, 0.0)):
                also[kind] = chance
    follows = round(_chances(CONTEXT, text).get("follow_up", 0.0), 2)
    return Meaning(_named(whole), _named(also), follows)


def response_in(message: str) -> dict[str, float]:
    """What it says of the reply before: the chance of each label in `examples/responses`."""
    return _chances(RESPONSES, message[:READ_CHARACTERS].strip())


def chance_of_correcting(message: str) -> float:
    """By its words alone."""
    return sum(response_in(message).get(each, 0.0) for each in ("explains", "points", "fixes"))


def kind_meant(correction: str) -> str:
    """The kind of request that it says was meant, as "no, I meant a reminder" does, if any."""
    chances = _chances(MEANT, correction[:READ_CHARACTERS].strip()).items()
    return next((kind for kind, p in chances if p >= VERY_SURE and kind != "other"), "")


def only_asks(text: str) -> bool:
    """Whether each sentence is a question, with or without its mark, and none is news."""

    def asks(sentence: str) -> bool:
        chances = _kinds(sentence)
        if sentence.endswith(("?", "？")):
            return chances.get("remark", 0.0) < SURE
        return sum(chances.get(kind, 0.0) for kind in QUESTIONS) >= SURE

    parts = sentences(text[:READ_CHARACTERS])
    return len(parts) <= MOST_SENTENCES and all(map(asks, parts))


def chance_of(kind: str, sentence: str) -> float:
    return _kinds(sentence).get(kind, 0.0)


def gives_a_time(text: str) -> bool:
    """Without a classifier, it is taken to."""
    return any(map(str.isdigit, text)) or _chances(TIMES, text).get("untimed", 0.0) < SURE


def happens_once(when: str) -> bool:
    """Whether these words for a time, in any language, plainly do not repeat."""
    return _chances(REPEATS, when).get("once", 0.0) >= VERY_SURE


def parts_of(text: str) -> list[str]:
    """The clauses of a text and its halves, by where they end. Any may be a request of its own."""
    said = text[:READ_CHARACTERS].split()
    whole, middle = " ".join(said), len(said) // 2
    clauses = re.split(r"(?<=[,;.?!]) ", whole)[:MOST_SENTENCES]
    parts = {*clauses, " ".join(said[:middle]), " ".join(said[middle:])} - {whole}
    long = (part for part in parts if len(part.split()) >= FEWEST_WORDS)
    return sorted(long, key=lambda part: (whole.index(part) + len(part), len(part)))


def purpose_of_list(name: str) -> str:
    """Such as `shopping` for "Tesco". It is empty unless this is the name of a common list."""
    chances = _chances(LISTS, name).items()
    return next((purpose for purpose, p in chances if p >= SURE and purpose != "other"), "")


def scopes_of(question: str) -> dict[str, float]:
    """How much must be read to answer it: the chance of each label in `examples/questions`."""
    return _named(_chances(SCOPES, question[:READ_CHARACTERS].strip()))


def chores_of(request: str) -> dict[str, float]:
    """If it is a chore, which kind: the chance of each label in `examples/chores`."""
    return _named(_chances(CHORES, request[:READ_CHARACTERS].strip()))


def versions_meant(request: str) -> dict[str, float]:
    """Whether a chore is for duplicates, for the newest of some files, or for empty ones."""
    return _chances(COPIES, request[:READ_CHARACTERS].strip())


def only_adds(request: str) -> bool:
    """Whether what a file holds is to stay, with something after it."""
    return _chances(EDITS, request[:READ_CHARACTERS].strip()).get("adds", 0.0) >= VERY_SURE


def means_the_contents(request: str) -> bool:
    """Whether it is the files in a folder that are to go somewhere, and not the folder itself."""
    return _chances(EXTENTS, request[:READ_CHARACTERS].strip()).get("contents", 0.0) >= SURE


def wants_it_saved(request: str) -> bool:
    """Whether what is worked out from a table is to go into a file, and not only be told."""
    return _chances(RESULTS, request[:READ_CHARACTERS].strip()).get("saved", 0.0) >= SURE


def is_housekeeping(system: str, message: str) -> bool:
    """Whether a chat program asks this for itself, as for a title, and no person does.

    Its order may be the system prompt, open the message, or follow a conversation that it quotes.
    """

    def chance(part: str) -> float:
        return _chances(SENDERS, part[:READ_CHARACTERS].strip()).get("client", 0.0) if part else 0.0

    if message.startswith(_TASK):
        return True
    lines = [line for line in message.splitlines() if line.strip()]
    openings = (" ".join(lines[:count]) for count in (1, 2, 3))
    opening = next((each for each in openings if len(each.split()) > FEWEST_WORDS), message)
    if _QUOTED_TURN.search(message):
        return max(map(chance, (system, opening, message, lines[-1]))) >= SURE
    # A person's question may stand above any text at all, so both must point this way.
    return max(chance(system), (chance(opening) + chance(message)) / 2) >= VERY_SURE


def unusual_terms(question: str, *kinds: str, folder: str = SCOPES) -> list[str]:
    """Its subject: the terms that are not the usual wording of such questions, as "still" is."""
    return [term for term in content_terms(question) if term not in _usual_terms(folder, kinds)]


@cache
def everyday_terms() -> set[str]:
    """Those in at least one of a hundred requests, as "put" is."""
    lines = [line for kind in examples(REQUESTS).values() for line in kind]
    counts = Counter(term for line in lines for term in set(content_terms(line)))
    return {term for term, count in counts.items() if 100 * count >= len(lines)}


@cache
def _usual_terms(folder: str, kinds: tuple[str, ...]) -> set[str]:
    lines = (line for kind in kinds for line in examples(folder)[kind])
    counts = Counter(term for line in lines for term in content_terms(line))
    return {term for term, count in counts.items() if count >= USUAL}


def period_in(question: str) -> str:
    """The English for the "last week" or "yesterday" that it names in any language, if it does."""
    chances = _chances(PERIODS, question[:READ_CHARACTERS].strip()).items()
    return next(
        (name.replace("_", " ") for name, p in chances if p >= SURE and name != "other"), ""
    )


def reworks_a_text(request: str) -> bool:
    """Whether the reply is to be as long as the text that comes with it, as a translation is."""
    return _chances(WRITING, request[:READ_CHARACTERS]).get("rework", 0.0) >= SURE


def likeness(texts: Sequence[str], others: Sequence[str]) -> Floats:
    """The cosine in meaning of each text with each other one, in any language. 0 if unknown."""
    if not (texts and others and (encoder := model.encoder())):
        return np.zeros((len(texts), len(others)), np.float32)
    first, second = (
        np.stack([_meaning(encoder, text) for text in each]) for each in (texts, others)
    )
    return np.asarray(np.einsum("ij,kj->ik", first, second))


def claims_an_act(sentence: str) -> float | None:
    """The chance that a reply's sentence says something was done, or will be. None if unknown."""
    return _chances(REPLIES, sentence).get("claim")


def prepare() -> None:
    """Fetch the model and train each classifier now, so that the first message need not wait."""
    for folder in FOLDERS:
        _chances(folder, "")


def examples(folder: str) -> dict[str, list[str]]:
    listed = sorted((files("sagekin.language") / "examples" / folder).iterdir(), key=str)
    return {each.name.removesuffix(".txt"): each.read_text("utf-8").splitlines() for each in listed}


def classifier(folder: str, encoder: SentenceEncoder) -> tuple[list[str], Classifier]:
    """With its labels, in the order of its chances."""
    with _training:
        return _loaded(folder, encoder)


def _named(chances: Mapping[str, float]) -> dict[str, float]:
    ranked = sorted(chances.items(), key=lambda pair: -pair[1])
    return {kind: round(chance, 2) for kind, chance in ranked if chance >= NEGLIGIBLE}


def _kinds(text: str, adjustment: Adjustment | None = None) -> dict[str, float]:
    if not (adjustment and (encoder := model.encoder())):
        return _chances(REQUESTS, text)
    labels, trained = classifier(REQUESTS, encoder)
    return dict(zip(labels, trained.chances(_layers(encoder, text), adjustment), strict=True))


def _chances(folder: str, text: str) -> dict[str, float]:
    return _judged(encoder, folder, text) if (encoder := model.encoder()) else {}


@lru_cache(32 * MOST_SENTENCES)  # Several steps of a turn ask about the same words.
def _judged(encoder: SentenceEncoder, folder: str, text: str) -> dict[str, float]:
    labels, trained = classifier(folder, encoder)
    return dict(zip(labels, trained.chances(_layers(encoder, text)), strict=True))


@lru_cache(8 * MOST_SENTENCES)
def _layers(encoder: SentenceEncoder, text: str) -> Floats:
    return encoder.layers(text)


@lru_cache(1024)  # The names of the owner's folders and properties come up again and again.
def _meaning(encoder: SentenceEncoder, text: str) -> Floats:
    return np.asarray(encoder.embed([text])[0])


@cache
def _loaded(folder: str, encoder: SentenceEncoder) -> tuple[list[str], Classifier]:
    labelled = examples(folder)

    def train() -> Arrays:
        log.info("Learning from the examples of %s. This happens once.", folder)
        labels = [label for label, lines in enumerate(labelled.values()) for _ in lines]
        with ThreadPoolExecutor(4) as pool:
            layers = pool.map(encoder.layers, (e for lines in labelled.values() for e in lines))
            return vars(Classifier.trained(np.stack(list(layers)), labels))

    digest = hashlib.sha256(repr((encoder.id, REACH, RIDGE, labelled)).encode()).hexdigest()
    return list(labelled), Classifier(**model.derived(f"{folder}-{digest[:16]}", train))
