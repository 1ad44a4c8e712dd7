"""The text that a reader would see on a page, with headings and lists marked as in Markdown."""

import re
from collections import Counter
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import NamedTuple

from bs4 import UnicodeDammit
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
_NEVER_CLOSED = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"}
)
_SPACES = re.compile(r"\s+")


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    text: str


def read_page(content: bytes, encoding: str | None = None, url: str | None = None) -> Page:
    """Given the page's `url`, links are kept, so that they can be followed."""
    reader = _Reader(url)
    reader.feed(UnicodeDammit(content, [encoding] if encoding else [], is_html=True).unicode_markup or "")
    reader.close()
    lines = (line.rstrip() for line in "".join(reader.pieces).split("\n"))
    return Page(reader.title, re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip())


class _Element(NamedTuple):
    tag: str
    seen: bool
    closing: str


class _Reader(HTMLParser):
    """Builds no tree. Unclosed tags nest thousands deep, and adding to such a tree takes longer at each step."""

    def __init__(self, url: str | None) -> None:
        super().__init__()
        self.title = ""
        self.pieces = ["\n"]
        self._url = url
        self._open = [_Element("", True, "")]
        self._open_tags: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        hidden = tag in _UNSEEN or "hidden" in attributes or _HIDING_STYLE.search(attributes.get("style") or "")
        opening, closing = _MARKS.get(tag) or ("", _link(attributes.get("href"), self._url) if tag == "a" else "")
        self._open.append(_Element(tag, self._open[-1].seen and not hidden, closing))
        self._open_tags[tag] += 1
        self._write(opening)
        if tag in _NEVER_CLOSED:
            self._leave()

    def handle_endtag(self, tag: str) -> None:
        while self._open_tags[tag] and self._leave() != tag:
            pass

    def handle_data(self, data: str) -> None:
        if self._open[-1].tag == "title":
            self.title = self.title or " ".join(data.split())
        elif self._open_tags["pre"]:
            self._write(data)
        else:
            self._write(_SPACES.sub(" ", data).removeprefix(" " if self.pieces[-1].endswith(("\n", " ")) else ""))

    def _leave(self) -> str:
        self._write(self._open[-1].closing)
        tag = self._open.pop().tag
        self._open_tags[tag] -= 1
        return tag

    def _write(self, piece: str) -> None:
        if piece and self._open[-1].seen:
            self.pieces.append(piece)


def _link(href: str | None, url: str | None) -> str:
    if href is None or url is None or href.strip().startswith("#"):
        return ""
    try:
        target = URL(url).join(URL(href.strip()))
    except ValueError:
        return ""
    return f" ({target})" if target.scheme in ("http", "https") else ""
