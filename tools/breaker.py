"""Stops calling a tool whose system keeps failing."""

import time
from dataclasses import dataclass

FAILURES = 3
PAUSE = 30


@dataclass(slots=True)
class Breaker:
    """After the pause calls go through again: one more failure reopens it, and one answer closes it."""

    failures: int = 0
    opened: float = 0

    @property
    def seconds_left(self) -> float:
        return max(0, self.opened + PAUSE - time.time()) if self.failures >= FAILURES else 0

    def failed(self) -> None:
        self.failures += 1
        self.opened = time.time()

    def answered(self) -> None:
        self.failures = 0
