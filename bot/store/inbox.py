"""Storing inputs, now or for later."""

import math
import time

from sqlalchemy import Connection, text

from agent_reach.bot.records.inputs import Input
from agent_reach.bot.store.codec import INPUT
from agent_reach.bot.store.database import Database, Transaction
from agent_reach.bot.store.dispatch import Dispatcher, Lane

LONGEST_BURST = 0.5

# The update changes nothing and locks the row, so that a session's inputs are committed in the order of their numbers.
_OPEN_SESSION = text("""
    INSERT INTO sessions (id, version, updated_at) VALUES (:session, 0, :now)
    ON CONFLICT (id) DO UPDATE SET version = 0 WHERE false
""")
UNHANDLED = text("SELECT seq, session_id, body FROM inbox WHERE body IS NOT NULL")
MARK_HANDLED = text("UPDATE inbox SET body = NULL, stop_by = NULL WHERE seq = :seq")
_HAS_SESSION = text("SELECT 1 FROM sessions WHERE id = :session")
_ADD = text("""
    INSERT INTO inbox (key, session_id, created_at, body, stop_by) VALUES (:key, :session, :now, :body, :stop_by)
    ON CONFLICT DO NOTHING RETURNING seq
""")
_TAKE_DUE = text("""
    DELETE FROM timers WHERE key IN (SELECT key FROM timers WHERE due_at <= :now ORDER BY due_at LIMIT 500)
    AND due_at <= :now RETURNING key, session_id, due_at, body
""")
_BACKLOG = text("""
    SELECT 'inbox', session_id FROM inbox WHERE body IS NOT NULL
    UNION SELECT 'outbox', session_id FROM outbox WHERE pending AND rests_until <= :by
""")
_STOPS = text("SELECT session_id, stop_by, seq FROM inbox WHERE body IS NOT NULL AND stop_by IS NOT NULL")


class Inbox:
    def __init__(self, database: Database, dispatcher: Dispatcher) -> None:
        self._database = database
        self._dispatcher = dispatcher
        self._adding = 0
        self._unwoken: dict[Lane, float] = {}

    async def add(
        self,
        session: str,
        key: str,
        input: Input,
        *,
        if_joined: bool = False,
        stop_by: str | None = None,
        patient: bool = False,
    ) -> int | None:
        """Store an input and return its place in line, or None for a repeat or a thread that the bot isn't in.

        Raises `StoreUnavailable`, so that the event goes unacknowledged, unless it is `patient`.
        """
        body = INPUT.dump(input)

        def store(transaction: Transaction) -> int | None:
            connection = transaction.connection
            if if_joined and not connection.scalar(_HAS_SESSION, {"session": session}):
                return None
            return add_input(connection, session, key, body, stop_by)

        self._adding += 1
        try:
            if seq := await (self._database.persist if patient else self._database.run)(store):
                self._unwoken.setdefault(Lane("inbox", session), time.monotonic())
            return seq
        finally:
            self._adding -= 1
            self._wake_after_burst()

    async def ring_timers(self) -> int:
        """Turn timers that are due into inputs, and return how many there were."""

        def ring(transaction: Transaction) -> list[str]:
            due = transaction.connection.execute(_TAKE_DUE, {"now": time.time()}).all()
            for timer in sorted(due, key=lambda timer: timer.due_at):
                add_input(transaction.connection, timer.session_id, f"{timer.key}@{timer.due_at}", timer.body)
            return [timer.session_id for timer in due]

        sessions = await self._database.run(ring)
        for session in sessions:
            self._dispatcher.wake(Lane("inbox", session))
        return len(sessions)

    async def backlog(self, due_by: float = math.inf) -> list[Lane]:
        """Every lane with work in it, whether or not a worker has it."""
        due = {"by": due_by}
        rows = await self._database.run(lambda transaction: transaction.connection.execute(_BACKLOG, due).all())
        return [Lane(*row) for row in rows]

    async def stops(self) -> list[tuple[str, str, int]]:
        """The session, `stop_by` and place in line of each stop that is unhandled, whichever replica took it in."""
        rows = await self._database.run(lambda transaction: transaction.connection.execute(_STOPS).all())
        return [(session, user, seq) for session, user, seq in rows]

    def _wake_after_burst(self) -> None:
        """Acknowledgements have a deadline and turns don't, so a burst of events is stored before work on it begins."""
        if self._unwoken and (
            not self._adding or time.monotonic() - next(iter(self._unwoken.values())) > LONGEST_BURST
        ):
            lanes, self._unwoken = self._unwoken, {}
            for lane in lanes:
                self._dispatcher.wake(lane)


def add_input(connection: Connection, session: str, key: str, body: str, stop_by: str | None = None) -> int | None:
    values = {"session": session, "key": key, "body": body, "stop_by": stop_by, "now": time.time()}
    connection.execute(_OPEN_SESSION, values)
    seq: int | None = connection.scalar(_ADD, values)
    return seq
