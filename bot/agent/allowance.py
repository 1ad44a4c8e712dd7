"""Keeping one busy person from using up what others need."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from agent_reach.bot.config import Limits


class Allowance:
    """Counts within one process."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._seats = asyncio.Semaphore(limits.concurrent_turns)
        self._own_seats: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._last_minute: deque[tuple[float, str]] = deque()
        self._counts: Counter[str] = Counter()

    def admit(self, user: str) -> bool:
        """Count a request, unless it is one too many for this minute."""
        now = time.time()
        while self._last_minute and self._last_minute[0][0] <= now - 60:
            self._counts[self._last_minute.popleft()[1]] -= 1
        if self._counts[user] >= self._limits.turns_per_minute:
            return False
        self._last_minute.append((now, user))
        self._counts[user] += 1
        return True

    @asynccontextmanager
    async def seat(self, user: str) -> AsyncIterator[None]:
        """A person's turns queue among themselves before they queue with everyone's."""
        own = self._own_seats.setdefault(user, asyncio.Semaphore(self._limits.concurrent_turns_per_person))
        async with own, self._seats:
            yield
