"""HTML, reduced to lines of prose."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from typing import TYPE_CHECKING

from sagekin.errors import InputError
from sagekin.memory.importers.prose import MAX_TITLE, Outline, date_in
from sagekin.memory.importers.protocol import MAX_LABEL, Entry, Source

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_BYTES, MAX_UNCLOSED = 100_000_000, 5000
_UNSEEN = {"script", "style", "template", "noscript", "svg", "nav", "title", "-comment"}
_BLOCKS = {"p", "div", "section", "article", "blockquote", "pre", "table", "ul", "ol", "dl", "hr"}
_BLOCKS |= {"header", "footer", "main", "aside", "figure"}
_OPENS_WITH = {"li": "\n- ", "br": "\n", "dt": "\n", "dd": " ", "tr": "\n", "td": " ", "th": " "}
_OURS = "\0"
"""Marks a heading, so that a line of the page that begins with # is not taken for one."""
_DATE_NAMES = {"date", "article:published_time", "dc.date", "dcterms.created", "created"}
_TAG = re.compile(r"<(/?)([a-z][\w-]{0,30})[^<>]{0,2000}>", re.I)
_NEEDS_NO_END = {"p", "li", "dt", "dd", "tr", "td", "th", "option", "br", "hr", "img", "input"}


class Page:
    def __init__(self, html: str) -> None:
        from selectolax.lexbor import LexborHTMLParser

        # Parsing as a browser does takes time by the square of the depth.
        tags = Counter(found.groups() for found in _TAG.finditer(html))
        unclosed = {
            t for (end, t), n in tags.items() if not end and n - tags["/", t] > MAX_UNCLOSED
        }
        if unclosed := {tag for tag in unclosed if tag.lower() not in _NEEDS_NO_END}:
            html = _TAG.sub(lambda found: " " if found[2] in unclosed else found[0], html)
        ends = (found[1] for found in _TAG.finditer(html) if found[2].lower() not in _NEEDS_NO_END)
        runs = (len(list(run)) for is_an_end, run in groupby(ends) if not is_an_end)
        if max(runs, default=0) > 2 * MAX_UNCLOSED:
            raise InputError(f"its tags are nested past the limit of {2 * MAX_UNCLOSED:,} deep")
        self.tree = LexborHTMLParser(html.encode(errors="replace").decode())

    @property
    def title(self) -> str:
        title = self.tree.css_first("title")
        return " ".join(title.text().split())[:MAX_LABEL] if title else ""

    @property
    def date(self) -> str:
        metas = (each.attributes for each in self.tree.css("meta[content]"))
        named = [
            m for m in metas if (m.get("name") or m.get("property") or "").lower() in _DATE_NAMES
        ]
        times = (each.attributes["datetime"] for each in self.tree.css("time[datetime]"))
        return ((named[-1]["content"] if named else next(times, "")) or "")[:200]

    def lines(self) -> Iterator[str]:
        text = "".join(_pieces(self.tree.root)) if self.tree.root else ""
        lines = (" ".join(line.split()) + "\n" for line in text.split("\n"))
        return (" " * line.startswith("#") + line.replace(_OURS, "") for line in lines)


def _pieces(root: "LexborNode") -> Iterator[str]:
    left: list[LexborNode | str] = [root]
    while left:
        if isinstance(node := left.pop(), str):
            yield node
        elif node.is_text_node:
            yield re.sub(r"[\s\0]+", " ", node.text_content or "")
        elif (tag := node.tag or "") == "nav":  # One that was never closed holds the page itself.
            left += node.css("main, article")[:1]
        elif tag not in _UNSEEN:
            is_heading = re.fullmatch("h[1-6]", tag)
            around = " " if _only_wraps(node) else "\n\n" * bool(is_heading or tag in _BLOCKS)
            yield around + (
                f"{_OURS}{'#' * int(tag[1])} " if is_heading else _OPENS_WITH.get(tag, "")
            )
            inside = _named_cells(node) if tag == "table" else []
            left += [around, *reversed(inside or list(node.iter(include_text=True)))]


def _only_wraps(node: "LexborNode") -> bool:
    """Editors put the text of each item and cell into a block of its own."""
    if node.tag not in {"p", "div"} or not (parent := node.parent):
        return False
    return parent.tag in {"li", "td", "th"} and len(list(islice(parent.iter(), 2))) == 1


def _named_cells(table: "LexborNode") -> "list[LexborNode | str]":
    """Under a header, each cell is named by its column. It is empty for a table with none."""
    rows = [list(row.iter()) for part in table.iter() for row in part.iter() if row.tag == "tr"]
    if len(rows) < 2 or not rows[0] or any(cell.tag != "th" for cell in rows[0]):
        return []
    header = [" ".join(cell.text().split())[:MAX_TITLE] for cell in rows[0]]
    named: list[LexborNode | str] = [each for each in table.iter() if each.tag == "caption"]
    for cells in rows[1:]:
        named.append("\n\n")
        for at, cell in enumerate(cells):
            named.append(f"{'; ' * (at > 0)}{header[at]}: " if at < len(header) else " ")
            named += cell.iter(include_text=True)
    return named


def page_text(html: str) -> str:
    """What a reader sees of a page, under its title."""
    page = Page(html)
    return "".join([f"{page.title}\n", *filter(str.strip, page.lines())]).strip()


class Html:
    name = "web pages"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        return source.suffix in {".html", ".htm", ".xhtml"} and source.check_size(MAX_BYTES)

    def read(self, source: Source) -> Iterator[Entry]:
        with source.text() as file:
            page = Page(file.read())
        yield from Outline(source, page.title, date_in(page.date, source)).read(page.lines())
