"""Cuts English, Chinese and identifiers into the terms that searches compare."""

import re
import unicodedata
from functools import lru_cache

from Stemmer import Stemmer  # type: ignore[import-not-found]

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
UNSPACED = re.compile(f"[{_UNSPACED}]+")
"""A run of Chinese, Japanese or Korean."""
_RUN = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\d)(?=\D)|(?<=\D)(?=\d)")
_FILLER = """
    a about all also am an and any are as at be been being but by can could d did do does e for from g had has have he
    her here him his i if in into is it its just ll m me might my of on or our please re s shall she should so some
    such t than that the their them then there these they this those to us ve was we were what which will with would
    you your
"""
_STOP_WORDS = frozenset(_FILLER.split())


def words(text: str) -> list[str]:
    """`getHTTPStatus`, `get_http_status` and `Get HTTP status` give the same three words."""
    return [word.lower() for run in _RUN.findall(text) for word in _JOINT.split(run)]


def terms(text: str) -> list[str]:
    """Stems of the words that carry meaning. Scripts without spaces give each pair of neighbouring characters."""
    return [term for run in _RUN.findall(unicodedata.normalize("NFKC", text)) for term in _terms_of(run)]


def _terms_of(run: str) -> tuple[str, ...]:
    if run[0] >= "\u3040" and UNSPACED.match(run):
        return tuple(run[start : start + 2] for start in range(max(len(run) - 1, 1)))
    return _stems(run[:64])


@lru_cache(maxsize=20_000)
def _stems(run: str) -> tuple[str, ...]:
    parts = words(run)
    if len(parts) > 1:
        parts.append(run.lower())  # People type "github" for GitHub.
    # A stemmer can't be shared between threads, and without its cache it costs nothing to make.
    return tuple(Stemmer("english", 0).stemWords([part for part in parts if part not in _STOP_WORDS]))
