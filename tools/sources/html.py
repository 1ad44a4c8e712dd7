"""The text that a reader would see on a page, with headings and lists marked as in Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString, PageElement
from yarl import URL

_UNSEEN = frozenset({"script", "style", "template", "noscript", "svg", "iframe", "nav", "title", "select"})
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BLOCKS = "p div section article header footer aside main blockquote pre ul ol dl table figure form details hr"
_MARKS = {
    **dict.fromkeys(_BLOCKS.split(), ("\n\n", "\n\n")),
    **{f"h{level}": (f"\n\n{'#' * level} ", "\n\n") for level in range(1, 7)},
    **dict.fromkeys(("br", "tr", "dt", "dd"), ("\n", "")),
    **dict.fromkeys(("td", "th"), ("", " | ")),
    "li": ("\n- ", ""),
}
_SPACES = re.compile(r"\s+")


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    text: str


def read_page(content: bytes, encoding: str | None = None, url: str | None = None) -> Page:
    """Given the page's `url`, links are kept, so that they can be followed."""
    soup = BeautifulSoup(content, "html.parser", from_encoding=encoding)
    title = _SPACES.sub(" ", soup.title.get_text()).strip() if soup.title else ""
    lines = (line.rstrip() for line in "".join(_pieces(soup, url)).split("\n"))
    return Page(title, re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip())


def _pieces(root: Tag, url: str | None) -> Iterator[str]:
    pending: list[PageElement | str] = [root]  # Not recursion: unclosed tags nest thousands deep.
    starts_line = True
    while pending:
        node, piece = pending.pop(), ""
        if type(node) is NavigableString:  # Comments and declarations are its subclasses.
            piece = _SPACES.sub(" ", node).removeprefix(" " if starts_line else "")
        elif type(node) is str:
            piece = node
        elif isinstance(node, Tag) and _is_seen(node):
            piece, closing = _MARKS.get(node.name) or ("", _link(node, url))
            pending += [closing, *([node.get_text()] if node.name == "pre" else reversed(node.contents))]
        if piece:
            starts_line = piece.endswith(("\n", " "))
            yield piece


def _is_seen(tag: Tag) -> bool:
    return not (tag.name in _UNSEEN or tag.has_attr("hidden") or _HIDING_STYLE.search(str(tag.get("style", ""))))


def _link(tag: Tag, url: str | None) -> str:
    href = str(tag.get("href", "#")).strip()
    if tag.name != "a" or url is None or href.startswith("#"):
        return ""
    try:
        target = URL(url).join(URL(href))
    except ValueError:
        return ""
    return f" ({target})" if target.scheme in ("http", "https") else ""
