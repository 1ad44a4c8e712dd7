"""Where the values in a call came from."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Origin = Literal["requester", "tool", "model"]
"""`tool` stands for all text that the requester didn't type: results, files, other people's messages."""

# A value counts only as a whole word: not `bob@example.com` in `bob@example.com.au`, nor 200 in 1,200.
# In a result's JSON, the `n` of a line break joins nothing.
_WORD = r"[a-z0-9_@\u00c0-\u024f]"
_JOINED_BEFORE = re.compile(
    rf"(?<={_WORD})(?<!\\n)|(?<={_WORD}[./-])|(?<={_WORD}[+'%])[^\s@]*@|(?<=\d,)\d{{3}}|(?<=[.-])\d"
)
_JOINED_AFTER = re.compile(rf"[./-]?{_WORD}|(?<=\d),\d{{3}}")


@dataclass(frozen=True, slots=True)
class Passage:
    typed: bool
    text: str


@dataclass(frozen=True, slots=True)
class Provenance:
    origins: Mapping[str, Origin] = field(default_factory=dict)
    """Where each argument's value first appeared."""
    typed: bool = False
    """The requester typed every argument that isn't at its default."""
    tainted: bool = False
    """The session held untrusted text when the call was proposed."""


def trace_back(
    arguments: Mapping[str, Any],
    as_written: Mapping[str, Any],
    defaults: Mapping[str, Any],
    passages: Sequence[Passage],
    *,
    tainted: bool,
) -> Provenance:
    """Look for each value in the conversation, as normalised or else as written ("next Monday")."""
    said = [Passage(passage.typed, passage.text.casefold()) for passage in passages]
    typed_only = [passage for passage in said if passage.typed]
    origins: dict[str, Origin] = {}
    typed = True
    for name, value in arguments.items():
        if name not in as_written or (name in defaults and defaults[name] == value):
            origins[name] = "requester" if _origin(value, typed_only) == "requester" else "model"
            continue
        forms = [value] if as_written[name] == value else [value, as_written[name]]
        found = [_origin(form, said) for form in forms]
        origins[name] = next((origin for origin in found if origin != "model"), "model")
        typed = typed and any(_origin(form, typed_only) == "requester" for form in forms)
    return Provenance(origins, typed, tainted)


def _origin(value: object, said: Sequence[Passage]) -> Origin:
    """A list or object is only as trustworthy as its least trustworthy part."""
    match value:
        case list():
            parts = _origins(value, said)
            if len(set(map(str, value))) < len(value):  # Typed words, repeated at will, could spell out anything.
                parts.add("model")
        case dict():
            parts = _origins(value.values(), said)
            parts |= {"model" for key in value if _origin(key, said) != "requester"}
        case _:
            first = _first_with(set(_spellings(value)), said)
            return "model" if first is None else "requester" if first.typed else "tool"
    return "tool" if "tool" in parts else "requester" if parts == {"requester"} else "model"


def _origins(items: Iterable[object], said: Sequence[Passage]) -> set[Origin]:
    """Nothing is trusted less than `tool`, so a long list copied from a result is settled by its first item."""
    found: set[Origin] = set()
    for item in items:
        found.add(_origin(item, said))
        if "tool" in found:
            break
    return found


def _first_with(spellings: set[str], said: Sequence[Passage]) -> Passage | None:
    for passage in said:
        for form in spellings:
            if form in passage.text and _has(passage.text, form):
                return passage
    return None


def _spellings(value: object) -> Iterator[str]:
    match value:
        case str() if value.strip():
            yield value.casefold()
            yield json.dumps(value, ensure_ascii=False)[1:-1].casefold()
        case bool():
            yield str(value).lower()
        case int() | float():
            number = int(value) if value == int(value) else value
            yield from (f"{number}", f"{number:,}")
            if abs(number) < 1e15 and round(number, 2) == number:
                yield from (f"{number:.2f}", f"{number:,.2f}", f"{float(number)}")


def _has(text: str, word: str) -> bool:
    start = text.find(word)
    while start >= 0:
        joined_before = word[0].isascii() and _JOINED_BEFORE.match(text, start)
        joined_after = word[-1].isascii() and _JOINED_AFTER.match(text, start + len(word))
        if not joined_before and not joined_after:
            return True
        start = text.find(word, start + 1)
    return False
