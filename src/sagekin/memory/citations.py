"""Which records an answer drew on, judged by its words. A small model's own say is unreliable."""

from collections.abc import Sequence

from sagekin.language.words import content_terms
from sagekin.memory.evidence import Evidence


def cited(answer: str, question: str, shown: Sequence[Evidence]) -> list[int]:
    """The fewest records that cover what the answer adds to the question.

    An answer that adds no word of theirs, such as a yes, rests on the record most like it.
    """
    said, asked = set(content_terms(answer)), set(content_terms(question))
    held = [(item, set(content_terms(item.line))) for item in shown]
    news = said - asked
    seqs: list[int] = []
    while held:
        item, terms = max(
            held, key=lambda pair: (len(news & pair[1]), len(asked & pair[1]), pair[0].time)
        )
        restates = not seqs and len(said & terms) >= max(2, len(said) / 2)
        # One stray word in a long answer is chance.
        if not (restates or len(news & terms) >= (1 if len(said) <= 12 else 3)):
            break
        seqs.append(item.seq)
        news -= terms
    return list(dict.fromkeys(seqs))
