"""What can be said of a whole column in a few tokens."""

import re
from collections import Counter
from typing import Any

from agent_reach.tools.tables.cells import ISO_DATE, mean, number_in, plain, text_in, total

_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|zip|phone|code|year))$|[a-z]Id$|(号|编码)$")
_FEW = 6
_SHORT = 40


def statistics_of(name: str, cells: list[Any]) -> dict[str, Any]:
    filled = [cell for cell in cells if cell is not None and cell != ""]
    empty = {"empty": len(cells) - len(filled)} if len(filled) < len(cells) else {}
    if not filled or isinstance(filled[0], dict | list):
        return empty
    numbers = []
    for cell in filled:
        if (number := number_in(cell)) is None:
            return _of_text(Counter(map(text_in, filled))) | empty
        numbers.append(number)
    extremes = {"min": plain(min(numbers)), "max": plain(max(numbers))}
    if _IDENTIFIER.search(name):
        return extremes | empty
    return extremes | {"sum": plain(total(numbers)), "mean": float(f"{mean(numbers):.8g}")} | empty


def _of_text(counts: Counter[str]) -> dict[str, Any]:
    if all(map(ISO_DATE.fullmatch, counts)):
        return {"min": min(counts), "max": max(counts)}
    if len(counts) <= _FEW and all(len(text) <= _SHORT for text in counts):
        return {"counts": dict(counts.most_common())}
    return {"distinct": len(counts)}
