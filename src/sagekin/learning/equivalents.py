"""Among tools that do the same job, offering only those that have earned it."""

from collections.abc import Callable, Sequence

from sagekin.actions.tools.protocol import ToolSpec
from sagekin.language.words import content_terms
from sagekin.learning.trust import Tally

MARGIN = 0.1


def passed_over(
    request: str,
    offered: Sequence[ToolSpec],
    rivals_of: Callable[[ToolSpec], Sequence[ToolSpec]],
    tally: Callable[[str], Tally],
) -> dict[str, str]:
    """For each offered tool that a rival has done better than, the best such rival.

    A request that names a tool's own server or account gets that tool, whatever its past.
    """
    asked, better = set(content_terms(request.replace("_", " "))), {}
    for spec in offered:
        if (hope := tally(spec.name).hope) > 1 - MARGIN:
            continue
        rivals = [each for each in rivals_of(spec) if not asked & _name(spec) - _name(each)]
        best = max(rivals, key=lambda each: tally(each.name).hope, default=None)
        if best and tally(best.name).hope >= hope + MARGIN:
            better[spec.name] = best.name
    return better


def _name(spec: ToolSpec) -> set[str]:
    """The words of its name that do not merely say what it does."""
    words = content_terms(spec.name.replace("_", " ").replace("-", " "))
    return set(words) - set(content_terms(spec.description))
