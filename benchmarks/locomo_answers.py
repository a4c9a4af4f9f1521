"""Answer F1 on a fixed sample of the questions of LoCoMo's sixth conversation, or of others.

    python benchmarks/locomo_answers.py locomo10.json [NUMBER ...]

F1 is over stemmed words, without articles. Each question starts a new conversation.
"""

import random
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

import locomo

from sagekin.language.words import terms

SAMPLE = 30


def overlap(answer: str, truth: str) -> tuple[float, float]:
    """F1, and the share of the true answer's words that the answer holds."""
    said, true = (
        Counter(term for term in terms(text) if term not in {"a", "an", "the", "and"})
        for text in (answer, truth)
    )
    shared = (said & true).total()
    return 2 * shared / (said.total() + true.total()), shared / true.total()


rows = []
for number in sys.argv[2:] or ["6"]:
    conversation = locomo.load(Path(sys.argv[1]))[int(number) - 1]
    with tempfile.TemporaryDirectory() as folder, conversation.agent(Path(folder, "home")) as agent:
        agent.warm_up()
        for question in random.Random(0).sample(conversation.questions, SAMPLE):
            answer = agent.ask(question.text, new=True, max_tokens=96)
            reply, usage = agent.why().reply, answer.usage
            own = reply.own_seconds / (reply.model_seconds or reply.own_seconds)
            uncached, words = usage.prompt_tokens - usage.cached_tokens, len(answer.answer.split())
            rows.append((*overlap(answer.answer, question.answer), uncached, own, words))
            print(f"{rows[-1][1]:.2f} {question.text} -> {answer.answer} [{question.answer}]")
f1, held, uncached, own, words = zip(*rows, strict=True)
print(f"F1 {statistics.mean(f1):.3f}; true words present {statistics.mean(held):.3f}")
print(f"a median of {statistics.median(words)} words")
print(
    f"median: {statistics.median(uncached)} uncached tokens, own time {statistics.median(own):.1%}"
)
