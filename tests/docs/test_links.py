"""Every relative link in the docs leads to a file, and to a heading if it names one."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
MARKDOWN = MarkdownIt().enable("table")
PAGES = {
    path: MARKDOWN.parse(path.read_text(encoding="utf-8")) for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"))
}


def links(tokens):
    for token in tokens:
        yield from links(token.children or ())
        yield from filter(None, (token.attrGet("href"), token.attrGet("src")))
        if token.type.startswith("html"):
            yield from re.findall(r'(?:href|src)="([^"]+)"', token.content)


def anchors(tokens):
    """As GitHub makes them."""
    titles = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def leads_somewhere(page, link):
    url = urlsplit(link)
    target = (page.parent / unquote(url.path)).resolve() if url.path else page
    if url.fragment and target in PAGES:
        return unquote(url.fragment) in anchors(PAGES[target])
    return target.exists()


def test_relative_links_resolve():
    relative = [(page, link) for page, tokens in PAGES.items() for link in links(tokens) if not urlsplit(link).scheme]
    assert relative
    assert [f"{page.name}: {link}" for page, link in relative if not leads_somewhere(page, link)] == []
