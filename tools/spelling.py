"""Guesses which name a misspelt one meant."""

from collections.abc import Iterable
from difflib import get_close_matches


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append to a mistake, with its leading space, or nothing when no choice is close."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word[:200].lower(), by_lower_case, n=1, cutoff=cutoff)
    return f' Did you mean "{by_lower_case[close[0]]}"?' if close else ""
