"""Which few tools a request is offered. A small model chooses badly among many."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sagekin.actions.tools.protocol import ToolSpec
from sagekin.language import tool_hints, verbs
from sagekin.learning import equivalents
from sagekin.learning.trust import Trust
from sagekin.turn.matcher import Matcher


@dataclass(frozen=True)
class Offered:
    names: tuple[str, ...] = ()
    pages: Mapping[str, int] = field(default_factory=dict)
    """Pages of the notebook. The model is shown their names, and opens one if it needs to."""
    distrusted: Mapping[str, str] = field(default_factory=dict)
    """The tools that gave way to an equivalent which has done better, each with why."""


@dataclass(frozen=True)
class Offers:
    matcher: Matcher
    added_specs: Callable[[], Sequence[ToolSpec]]
    trust: Trust
    pages: Callable[[str], Mapping[str, int]]
    withheld: Collection[str]
    """The built-in tools of the parts that are switched off."""

    def for_request(self, request: str, used_before: Sequence[str]) -> Offered:
        """`used_before` are the tools of an earlier turn that the request refers to."""
        specs, trust = self.added_specs(), self.trust
        added = [*self.matcher.tools(request, specs), *used_before]
        better = equivalents.passed_over(
            request,
            [spec for spec in specs if spec.name in added],
            lambda spec: self.matcher.equivalents(spec, specs),
            lambda name: trust.tally(name, "tool"),
        )
        distrusted = {
            name: f"{rival} was offered in place of {name}: {trust.tally(name, 'tool')}."
            for name, rival in better.items()
        }
        pages = self.pages(request)
        names = (
            *self._allowed(tool_hints.tools_for(request)),
            *(better.get(name, name) for name in added),
            *self._allowed(_notebook_tools(request, has_pages=bool(pages))),
        )
        return Offered(names, pages, distrusted)

    def _allowed(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name not in self.withheld]


def _notebook_tools(request: str, *, has_pages: bool) -> list[str]:
    writes = tool_hints.names_the_notebook(request) or (has_pages and verbs.changes_asked(request))
    return (["notebook_read"] if has_pages else []) + (["notebook_write"] if writes else [])
