"""Sharing a platform's rate limits, so that what matters least gives way first."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field

from agent_reach.bot.chat.platform import InDoubt, TryLater, Urgency

PATIENCE = 60
"""The longest that an urgent request waits for its slot, in seconds."""

_LEFT_FREE = {Urgency.NOW: 0, Urgency.LATER: 0.2, Urgency.OPTIONAL: 0.4}
_PROMISE_SECONDS = 300
_PAUSES = (0.1, 1, 5, 15, 60, 60, 300)


async def insist(request: Callable[[], Awaitable[None]]) -> None:
    """Make a request that is safe to repeat, for a few minutes if need be."""
    for pause in _PAUSES:
        try:
            return await request()
        except (TryLater, InDoubt) as error:
            await asyncio.sleep(max(pause, error.seconds if isinstance(error, TryLater) else 0))
    return await request()


@dataclass(frozen=True, slots=True)
class Limit:
    """At most `count` requests in any `seconds`, which may all come at once."""

    count: int
    seconds: float


@dataclass(slots=True)
class _Budget:
    freed: deque[float] = field(default_factory=deque)
    """When each slot in use is free again."""
    promised: dict[Hashable, float] = field(default_factory=dict)
    held_until: float = 0

    def tidy(self, now: float) -> "_Budget":
        while self.freed and self.freed[0] <= now:
            self.freed.popleft()
        if self.promised:
            self.promised = {holder: lapse for holder, lapse in self.promised.items() if lapse > now}
        return self

    @property
    def used(self) -> int:
        return len(self.freed) + len(self.promised)


class Pacer:
    """Budgets by name, such as a method, or a method and a channel. With `paced` off, only holds apply."""

    def __init__(self, paced: bool = True) -> None:
        self._paced = paced
        self._budgets: dict[str, _Budget] = {}
        self._sweep_at = 1000

    async def take(self, name: str, limit: Limit, urgency: Urgency) -> None:
        """Use one slot. An urgent request waits for it; any other raises `TryLater`."""
        now = time.time()
        budget = self._budget(name, now)
        start = max(now, budget.held_until)
        if urgency is not Urgency.NOW:
            self.require_room(name, limit, urgency)
        elif len(budget.freed) >= limit.count:
            start = max(start, budget.freed[-limit.count])
        if start - now > PATIENCE:
            raise TryLater(f"{name}: ratelimited", start - now)
        if self._paced:
            budget.freed.append(start + limit.seconds)
        if start > now:
            await asyncio.sleep(start - now)
            if budget.held_until > start:
                raise TryLater(f"{name}: ratelimited", budget.held_until - start)

    def spare(self, name: str, limit: Limit, urgency: Urgency) -> int:
        """How many requests of this urgency could go right now."""
        now = time.time()
        budget = self._budget(name, now)
        if budget.held_until > now:
            return 0
        return max(0, limit.count - int(limit.count * _LEFT_FREE[urgency]) - budget.used)

    def require_room(self, name: str, limit: Limit, urgency: Urgency) -> None:
        if not self.spare(name, limit, urgency):
            now, budget = time.time(), self._budgets[name]
            free_at = budget.held_until if budget.held_until > now else next(iter(budget.freed), now + 1)
            raise TryLater(f"{name}: ratelimited", free_at - now)

    def hold(self, name: str, seconds: float) -> None:
        """Send nothing for a while, as the platform asked."""
        now = time.time()
        budget = self._budget(name, now)
        budget.held_until = max(budget.held_until, now + seconds)

    def promise(self, name: str, limit: Limit, holder: Hashable) -> None:
        """Set a slot aside for finishing what is about to begin, or raise `TryLater`."""
        self.require_room(name, limit, Urgency.NOW)
        if self._paced:
            self._budgets[name].promised[holder] = time.time() + _PROMISE_SECONDS

    def release(self, name: str, holder: Hashable) -> None:
        self._budget(name, time.time()).promised.pop(holder, None)

    def _budget(self, name: str, now: float) -> _Budget:
        if name not in self._budgets:
            if len(self._budgets) >= self._sweep_at:
                self._budgets = {n: b for n, b in self._budgets.items() if b.tidy(now).used or b.held_until > now}
                self._sweep_at = 1000 + 2 * len(self._budgets)
            self._budgets[name] = _Budget()
        return self._budgets[name].tidy(now)
