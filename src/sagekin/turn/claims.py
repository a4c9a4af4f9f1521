"""Holding a model to the record: only code may say that something was done, or will be.

Each sentence of a reply is read before it is shown. What was really done is in the report after it.
"""

import re
from collections.abc import Callable

from sagekin.language import intent
from sagekin.language.words import content_terms

_SENTENCE = re.compile(r".*?(?:(?:[!?]|(?<!\b\d)(?<!\b\d\d)\.)[.!?]*[\"”)]*\s+|[。！？]|\n+)", re.S)
_FENCE = "```"
RETOLD_CLAIM = 0.85
"""The limit for a draft, or a reply that retells notes or results. These speak of things done."""


def is_retold(sentence: str, *, records: str, question: str, is_english: bool) -> bool:
    """A small model echoes the question's "I", as in "I took 8,805 steps".

    Such an answer has a figure from the records. In English it also has no word of its own.
    """
    if not is_english:
        return bool(_figures_in(sentence) & _figures_in(records) - _figures_in(question))
    own, asked = set(content_terms(sentence)), set(content_terms(question))
    has_a_figure = any(term[0].isdigit() for term in own - asked)
    return has_a_figure and own <= asked.union(content_terms(records))


def _figures_in(text: str) -> set[str]:
    """Those of three digits or more, however they are grouped."""
    return set(re.findall(r"\d{3,}", re.sub(r"(?<=\d)[., ](?=\d{3}\b)", "", text)))


class ClaimFilter:
    def __init__(
        self,
        show: Callable[[str], object],
        limit: float,
        *,
        withholds: bool,
        retells: Callable[[str], bool] = lambda sentence: False,
        example_names: frozenset[str] = frozenset(),
    ) -> None:
        """A sentence is a claim from the chance `limit` up.

        Unless it `withholds`, the text is shown as it comes, since a draft's "I" is the owner.
        A sentence that only `retells` what a record says is no claim, whatever its pronoun.
        One with any of the `example_names` is withheld too.
        """
        self.withheld: list[str] = []
        self.has_claimed = False
        """Whether the model made a claim, or may have."""
        self.has_borrowed = False
        self._example_names = example_names
        self._show = show
        self._limit = limit
        self._retells = retells
        self._withholds = withholds
        self._held = ""
        self._in_code = False

    def hear(self, piece: str) -> None:
        if not self._withholds:
            self._show(piece)
        self._held += piece
        while found := _SENTENCE.match(self._held):
            self._held = self._held[found.end() :]
            self._judge(found[0])

    def finish(self) -> None:
        rest, self._held = self._held, ""
        self._judge(rest)

    def _judge(self, sentence: str) -> None:
        if self._example_names.intersection(re.findall(r"\w+", sentence)):
            self.has_borrowed = True
            self.withheld.append(sentence.strip())
            return
        pieces = sentence.split(_FENCE)
        prose = " ".join(pieces[self._in_code :: 2]).strip()
        self._in_code ^= len(pieces) % 2 == 0
        chance: float | None = 0.0
        if re.search(r"\w", prose) and not self._retells(prose):
            chance = intent.claims_an_act(prose)
        self.has_claimed |= chance is None or chance >= self._limit
        if self._withholds and chance is not None and chance >= self._limit:
            self.withheld.append(sentence.strip())
            if len(pieces) % 2 == 0:  # The code that it opens or closes is still shown.
                self._show(sentence[sentence.rindex(_FENCE) :])
        elif self._withholds and sentence:
            self._show(sentence)
