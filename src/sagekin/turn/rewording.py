"""Having the model put a message, and what the owner has said about it, into one plain request."""

from collections.abc import Sequence

import msgspec

from sagekin.language.chores import POSSIBLE, Chore
from sagekin.language.words import content_terms
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Ending

CHARACTERS, TOKENS = 400, 80
_REMOVING = {"delete", "move", "rename", "sort", "replace"}


def _asking(message: str, notes: Sequence[str]) -> str:
    return "\n".join([*(f"Note: {each}" for each in notes), f"Message: {message}"])


REWORDING = prompt.stock(
    "Say what the message asks for, as one short, plain order or question. Follow the notes, which "
    "are the user's own. Copy names, files and times exactly. Leave out all else.",
    [
        (_asking(message, notes), msgspec.json.encode({"request": request}).decode())
        for notes, message, request in [
            (
                ['"shelve" means copy into Ideas/Old'],
                "jug sketches are done, shelve them pls",
                "Copy the jug sketches into Ideas/Old.",
            ),
            (
                ['"pin" means put the colour on glazes.md'],
                "2 to pin: tenmoku, shino",
                "Add tenmoku and shino to the glazes list.",
            ),
            (
                ["I always name a photo by its year and then the pot, like 2019 Urn.jpg"],
                "The new one in Shots is of the teapot, from 2020, and could do with a real name.",
                "Rename the new file in Shots to 2020 Teapot.jpg.",
            ),
            (
                ["No, not that. Finished orders always go into Sold/2020, under the same name."],
                "wen collected at last, sort out order 31",
                "Move order 31 into Sold/2020.",
            ),
            (
                ['"wrap" means zip the final photos of the order into Outbox'],
                "tureens glazed + dry, wrap it",
                "Zip the final photos in tureens into Outbox.",
            ),
            (
                ["For a firing I want the reminder the day before at 18:00"],
                "firing thu 9am, big urns. rem",
                "Remind me the day before thu at 18:00: firing, big urns.",
            ),
        ]
    ],
)


def reworded(carrier: Carrier, message: str, notes: Sequence[str]) -> tuple[str, Ending]:
    """Empty if the model wrote nonsense, or a change to files that the owner did not ask for."""
    fields = {"request": prompt.STRING}
    found, ending = prompt.filled_in(carrier, REWORDING, _asking(message, notes), fields, TOKENS)
    if not _is_faithful(text := found["request"], message, notes):
        return "", ending
    ours, kind = [Chore.of(each).chances for each in (message, *notes)], Chore.of(text).kind
    least = POSSIBLE if kind == "delete" else 0.0
    is_asked_for = any(each.get(kind, 0.0) > least for each in ours)
    return text if is_asked_for or kind not in _REMOVING else "", ending


def _is_faithful(text: str, message: str, notes: Sequence[str]) -> bool:
    """It must keep something that only the message has, and take nothing from the examples."""
    said, noted = set(content_terms(message)), set(content_terms(" ".join(notes)))
    written = set(content_terms(text.partition(" ")[2]))  # Its verb may be the model's own.
    shown = set(content_terms(" ".join(each.content for each in REWORDING[1::2])))
    keeps = not written.isdisjoint(said - noted) or said <= noted
    return bool(text) and keeps and shown.isdisjoint(written - said - noted)
