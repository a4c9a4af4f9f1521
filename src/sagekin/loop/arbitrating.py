"""Choosing how to go about a turn, by what each way has come to before."""

from sagekin.home import Home
from sagekin.language import verbs
from sagekin.language.questions import is_question
from sagekin.language.words import sentences
from sagekin.learning.policies import (
    CLOSER,
    GLANCE,
    MODEL,
    OWNER,
    PROCEDURE,
    RECALL,
    STRONGER,
    Policies,
)
from sagekin.learning.trust import FEWEST_FAILURES
from sagekin.turn.replies import Turn

LOOK_ANYWAY = 10
"""One turn in this many sends its records whatever was learned, so that it can be unlearned."""
UNUSED = 10
"""Remarks of one kind that left their records unused, before that kind may go without."""
GOOD_MATCH = 0.0
"""A logit of the reranker."""


def for_a_task(home: Home, turn: Turn, procedure: int | None) -> None:
    """To go by the `owner` is to have the model choose, and each change wait for approval.

    A kind of request leaves the usual route only for failures of its own.
    """
    policies, kind = Policies(home.record), verbs.first(turn.said.text)
    contexts: dict[str, tuple[str, ...]] = {}
    if procedure:
        contexts[PROCEDURE] = (f"#{procedure}",)
    contexts[MODEL] = (home.model.spec, kind)
    has_failed = policies.failures(MODEL, contexts[MODEL]) >= FEWEST_FAILURES
    if has_failed and "policies" not in turn.without:
        contexts |= {STRONGER: (home.stronger.spec, kind)} if home.stronger else {}
        contexts[OWNER] = contexts[MODEL]
    _choose(policies, turn, contexts)
    if turn.route == OWNER:  # The outcome is still the model's, so that it can win trust back.
        turn.route, turn.doubt = MODEL, "It has often got such requests wrong."


def for_an_answer(home: Home, turn: Turn) -> None:
    """Records cost tokens, so they are sent less where they go unused, and more where they miss."""
    if turn.is_task:
        return
    turn.route, turn.options = "", []
    if not turn.recalled:
        return
    policies, text = Policies(home.record), turn.said.text[:1000]
    asks = any(map(is_question, sentences(text)))
    matches = any(each.judgement is None or each.judgement > GOOD_MATCH for each in turn.recalled)
    context = ("question" if asks else "remark", f"{'good' if matches else 'weak'} match")
    contexts: dict[str, tuple[str, ...]] = {RECALL: (*context, verbs.first(text))}
    if "policies" not in turn.without:
        if asks:
            contexts[CLOSER] = contexts[RECALL]
        if asks and home.stronger:
            contexts[STRONGER] = (home.stronger.spec, *context)
        if not asks and _may_glance(policies, contexts[RECALL]):
            contexts[GLANCE] = contexts[RECALL]
    _choose(policies, turn, contexts)
    if turn.route == GLANCE:
        turn.recalled = []


def _may_glance(policies: Policies, context: tuple[str, ...]) -> bool:
    has_looked = RECALL in policies.routes_taken(context)[: LOOK_ANYWAY - 1]
    return has_looked and policies.failures(RECALL, context) >= UNUSED


def _choose(policies: Policies, turn: Turn, contexts: dict[str, tuple[str, ...]]) -> None:
    """Without policies, the first. A task that resumes never takes up a procedure halfway."""
    turn.options = [policies.estimate(route, context) for route, context in contexts.items()]
    if turn.route not in contexts or turn.route == MODEL:
        open_ = [each for each in turn.options if not (turn.route and each.route == PROCEDURE)]
        ranked = open_[:1] if "policies" in turn.without else open_
        turn.route = max(ranked, key=lambda each: each.value).route
    turn.context = contexts[turn.route]
