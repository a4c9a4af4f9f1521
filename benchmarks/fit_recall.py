"""Fit the weights of recall's cues on LoCoMo conversations 1 to 5. It never reads the others.

    python benchmarks/fit_recall.py locomo10.json SCRATCH_FOLDER

The loss is a softmax over each question's candidates, with a penalty on large weights.
"""

import sys
from pathlib import Path

import locomo
import numpy as np

from sagekin.memory import ranking
from sagekin.memory.candidates import Filter
from sagekin.memory.recall import RERANKED

PENALTY = 1e-3
STEPS = 25
JUDGEMENT_WEIGHTS = (0, 0.04, 0.08, 0.12, 0.16, 0.24, 0.32, 0.5)


def examples(data: Path, scratch: Path):
    for number, conversation in enumerate(locomo.load(data)[:5], 1):
        with conversation.agent(scratch / f"locomo{number}") as agent:
            everything = dict.fromkeys(range(agent.record.size), 0.0)
            refs = {hit.seq: hit.ref for hit in agent.index.hits(everything)}
            for question in conversation.questions:
                query = agent.index.query(question.text)
                pool = agent.index.pool(query, Filter(), 10)
                wanted = np.array([refs[seq] in question.evidence for seq in pool.rows])
                yield ranking.cues(pool, query), wanted / len(question.evidence)


def fit(tables) -> np.ndarray:
    """Newton's method, which is enough for a convex loss in a dozen weights."""
    weights = np.zeros(len(ranking.Cues._fields))
    for _ in range(STEPS):
        gradient, hessian = PENALTY * weights, PENALTY * np.eye(len(weights))
        for table, wanted in tables:
            chances = np.exp(table @ weights - (table @ weights).max())
            chances /= chances.sum()
            centred, share = table - chances @ table, wanted.sum() / len(tables)
            gradient = gradient - wanted @ centred / len(tables)
            hessian += share * centred.T @ (centred * chances[:, None])
        weights -= 0.5 * np.linalg.solve(hessian, gradient)
    return weights / weights[0]


def judgement_weights(data: Path, scratch: Path) -> dict[float, float]:
    """The deep search's recall@10 at each weight of the reranker's logit."""
    found: dict[float, list[float]] = {weight: [] for weight in JUDGEMENT_WEIGHTS}
    for number, conversation in enumerate(locomo.load(data)[:5], 1):
        with conversation.agent(scratch / f"locomo{number}") as agent:
            for question in conversation.questions:
                hits = agent.recall(question.text, RERANKED)
                logits = [hit.judgement for hit in agent.index.judge(question.text, hits)]
                for weight, shares in found.items():
                    scores = [
                        hit.score + weight * logit for hit, logit in zip(hits, logits, strict=True)
                    ]
                    best = {hits[at].ref for at in np.argsort(scores)[-10:]}
                    shares.append(len(best & question.evidence) / len(question.evidence))
    return {weight: round(float(np.mean(shares)), 4) for weight, shares in found.items()}


if __name__ == "__main__":
    tables = list(examples(Path(sys.argv[1]), Path(sys.argv[2])))
    weights = fit(tables)
    print(ranking.Cues(*weights.round(2).tolist()))
    for name, each in (("in use", ranking.WEIGHTS), ("fitted", weights)):
        recall = np.mean([wanted[np.argsort(-table @ each)[:10]].sum() for table, wanted in tables])
        print(f"{name}: recall@10 {recall:.3f}")
    print(f"among the candidates: {np.mean([wanted.sum() for _, wanted in tables]):.3f}")
    print("deep:", judgement_weights(Path(sys.argv[1]), Path(sys.argv[2])))
