"""Refusals that an adapter tells apart by the platform's error code."""

from collections.abc import Iterator
from contextlib import contextmanager

from agent_reach.bot.chat.platform import Refused


class Rejected(Refused):
    def __init__(self, reason: str, code: str | int) -> None:
        super().__init__(reason)
        self.code = code


@contextmanager
def tolerating(*codes: str | int) -> Iterator[None]:
    try:
        yield
    except Rejected as rejection:
        if rejection.code not in codes:
            raise
