"""What has been learned of this owner's way of speaking, as it bears on reading one message."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from sagekin.language import intent
from sagekin.language.classifier import Adjustment
from sagekin.language.intent import Meaning
from sagekin.language.languages import other_than_english
from sagekin.learning import glossary
from sagekin.learning.glossary import Gloss
from sagekin.memory.notes import Said
from sagekin.record import Record

USUAL, LOOKED_AT = 5, 10
"""So many English messages among the last few make that the owner's language."""
NAME_WORDS = 2
"""A message this short may be one foreign name and an English verb."""


@dataclass(frozen=True)
class Understood:
    text: str
    """With the owner's own expressions put plainly."""
    meaning: Meaning
    glosses: Mapping[int, Gloss]
    learned: tuple[str, ...]
    """What difference learning made, for `why`."""


@dataclass(frozen=True)
class Vocabulary:
    adjustment: Callable[[], Adjustment | None]
    glossary: Callable[[], Mapping[int, Gloss]]
    last_messages: Callable[[int], Sequence[str]]
    """The owner's, before the event with this seq."""

    def language_of(self, words: str, seq: int) -> str:
        """Shorthand looks foreign, so from an owner who writes English it takes more to tell."""
        if not (language := other_than_english(words)):
            return ""
        before = [other_than_english(text) for text in self.last_messages(seq)]
        is_new = language not in before and len(words.split()) <= NAME_WORDS
        is_unlikely = is_new or (before.count("") >= USUAL and before.count(language) < 2)
        return other_than_english(words, is_unlikely=is_unlikely)

    def understand(self, words: str, *, is_plain: bool, is_a_retry: bool) -> Understood:
        adjustment = self.adjustment()
        meaning = intent.meaning_of(words, adjustment)
        # A request that is tried again was misread, however sure that reading is.
        text, glosses = glossary.glossed(
            words, Meaning() if is_a_retry else meaning, {} if is_plain else self.glossary()
        )
        meaning = intent.meaning_of(text, adjustment) if glosses else meaning
        learned = []
        if adjustment and (usual := intent.meaning_of(text).kind) != meaning.kind:
            learned.append(f"Your corrections made it {meaning.kind}, and not {usual}.")
        return Understood(text, meaning, glosses, tuple(learned))


def last_messages(record: Record, before: int) -> list[str]:
    events = record.last(LOOKED_AT, Said.KIND, before=before)
    return [event.read(Said).text for event in events if event.body and event.origin == "owner"]
