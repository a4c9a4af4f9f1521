"""Whether a request asks for a procedure in words that its wording does not cover.

Nearness in meaning only finds the likeliest one, since "move a.txt out of done/" is nearer to "move
a.txt into done/" than most true rewordings are. The model then judges, and code checks its values.
What comes of that is still a guess, which the owner must approve.
"""

from collections.abc import Collection, Mapping

import msgspec

from sagekin.language import intent, wording
from sagekin.language.chores import chores_in
from sagekin.language.intent import SURE
from sagekin.language.times.schedules import is_readable
from sagekin.language.words import content_terms, words
from sagekin.learning.demonstrations import gist
from sagekin.learning.procedures.procedure import Procedure
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Ending

CHARACTERS, TOKENS, COMPARED = 300, 100, 20
LIKE = 0.3
"""A cosine, between a request and a wording without their particulars."""
_NO_ORDERS = ("recap", "reminder", "job", "order", "general", "memory")
SAME = "that order"
_ACTION, _PLACE, _PART, _MORE = "another action", "another place", "only a part", "more as well"
_LATER, _NOT, _TALK = "it later or on a condition", "it not to be done", "only to talk of it"


def _asking(routine: str, message: str) -> str:
    return f"Routine: {routine}\nMessage: {message}"


JUDGING = prompt.stock(
    "Fill in the routine with the message's own values, to make an order. Then say whether the "
    "message wants exactly that order carried out now, or what it wants instead. Politeness, a "
    "reason and other words for the same thing make no difference.",
    [
        (_asking(routine, said), msgspec.json.encode({"order": order, "wants": wants}).decode())
        for routine, said, order, wants in [
            (
                "shelve {file}",
                "Wen has seen jug.png, so could you shelve it?",
                "shelve jug.png",
                SAME,
            ),
            ("shelve {file}", "shelve urn.png once it is sold", "shelve urn.png", _LATER),
            ("shelve {file}", "did you shelve mug.png?", "shelve mug.png", _TALK),
            ("Print {file}.", "Print page 2 of fair.pdf.", "Print fair.pdf.", _PART),
            ("Print {file}.", "i need a hard copy of cones.pdf pls", "Print cones.pdf.", SAME),
            ("Print {file}.", "I'd rather you didn't print a.pdf", "Print a.pdf.", _NOT),
            ("Print {file}.", "Preview slip.pdf.", "Print slip.pdf.", _ACTION),
            ("Put {file} in Sold.", "Put vase.jpg in Stock.", "Put vase.jpg in Sold.", _PLACE),
            ("Put {file} in Sold.", "pot.jpg can go to Sold now", "Put pot.jpg in Sold.", SAME),
            ("Put {file} in Sold.", "Put b.jpg in Sold and mail it.", "Put b.jpg in Sold.", _MORE),
            ("Put {file} in Sold.", "Take c.jpg out of Sold.", "Put c.jpg in Sold.", _ACTION),
            ("Put {file} in Sold.", "Put d.jpg in Sold on Friday.", "Put d.jpg in Sold.", _LATER),
            (
                "note {words} in kiln.md",
                "would you mind jotting cracked shelf down in kiln.md",
                "note cracked shelf in kiln.md",
                SAME,
            ),
            (
                "note {words} in kiln.md",
                "Note the time in kiln.md, in German.",
                "note the time in kiln.md",
                _MORE,
            ),
            ("zip {path}", "How do I zip shots/?", "zip shots/", _TALK),
            ("zip {path}", "zip everything but the raws in urns/", "zip urns/", _PART),
            ("zip {path}", "clips/ is huge. compress it for me, thanks!", "zip clips/", SAME),
            ("zip {path}", "I zipped old/ yesterday.", "zip old/", _TALK),
            ("zip {path}", "Stop zipping logs/.", "zip logs/", _NOT),
            (
                "Merge {file1} into {file2}.",
                "Can you give year.csv the rows of may.csv?",
                "Merge may.csv into year.csv.",
                SAME,
            ),
            (
                "Merge {file1} into {file2}.",
                "Compare a.csv with b.csv.",
                "Merge a.csv into b.csv.",
                _ACTION,
            ),
        ]
    ],
)
_FIELDS = {
    "order": prompt.STRING,
    "wants": {"enum": [SAME, _ACTION, _PLACE, _PART, _MORE, _LATER, _NOT, _TALK]},
}


def likeliest(request: str, procedures: Mapping[int, Procedure]) -> int | None:
    """The one that is worth putting to the model, if any is."""
    if not procedures or len(request) > CHARACTERS or not _is_an_order_for_now(request):
        return None
    said, asked = _particulars(request), set(content_terms(request))
    fitting = [seq for seq, each in procedures.items() if _has_room(each, said)]
    plain = {seq: wording.PLACE.sub("", procedures[seq].wording) for seq in fitting}
    shared = {seq: len(asked.intersection(content_terms(plain[seq]))) for seq in fitting}
    seqs = sorted(fitting, key=lambda seq: (-shared[seq], -seq))[:COMPARED]
    cosines = intent.likeness([gist(request)], [gist(_example(procedures[s])) for s in seqs])[0]
    scores = {seq: cosine + shared[seq] / 5 for seq, cosine in zip(seqs, cosines, strict=True)}
    return max((seq for seq in seqs if scores[seq] >= LIKE), key=scores.__getitem__, default=None)


def as_its_order(carrier: Carrier, procedure: Procedure, request: str) -> tuple[str, Ending]:
    """The request in the procedure's own wording. It is empty if it asks for something else."""
    asked = _asking(procedure.wording, request)
    found, ending = prompt.filled_in(carrier, JUDGING, asked, _FIELDS, TOKENS)
    order = found["order"]
    values = wording.bind(procedure.wording, procedure.slots, order)
    if found["wants"] != SAME or values is None:
        return "", ending
    is_copied = all(each.casefold() in request.casefold() for each in values.values())
    is_whole = _particulars(request) <= _particulars(order)
    return order if is_copied and is_whole and _is_the_same_chore(order, request) else "", ending


def _is_an_order_for_now(request: str) -> bool:
    """The model overlooks a time or a question in one look-alike of six."""
    prose = wording.prose_of(request)
    is_timed = intent.gives_a_time(prose) and any(map(is_readable, _stretches(prose)))
    is_other = intent.meaning_of(request).chance(*_NO_ORDERS) >= SURE
    return wording.is_plain_order(request) and not (is_timed or is_other)


def _stretches(text: str) -> list[str]:
    said = [word for word in words(text) if word != "now"]
    return [" ".join(said[at : at + size]) for size in (1, 2, 3) for at in range(len(said))]


def _is_the_same_chore(order: str, request: str) -> bool:
    ours, theirs = chores_in(order), chores_in(request)
    known, asked = ({e.kind for e in each if e.chance >= SURE} for each in (ours, theirs))
    return len(theirs) <= len(ours) and (not known or asked <= known)


def _particulars(text: str) -> set[str]:
    """Its files, paths and quotations."""
    found = (each for each in wording.tokens(text) if wording.slot_of(each) not in {None, "number"})
    return {wording.bare(each).rstrip("/").casefold() for each in found}


def _has_room(procedure: Procedure, said: Collection[str]) -> bool:
    """Whether each of the request's particulars has a slot, and each slot for a file has one."""
    own = set(content_terms(procedure.wording))
    free = [each for each in said if not own.issuperset(content_terms(each) or [each])]
    files = [each for each in said if wording.slot_of(each) == "file"]
    wanted = [kind for kind in procedure.slots.values() if kind == "file"]
    return len(free) <= len(procedure.slots) and len(files) >= len(wanted)


def _example(procedure: Procedure) -> str:
    return wording.PLACE.sub(
        lambda place: "file" if procedure.slots.get(place[1]) == "file" else "", procedure.wording
    )
