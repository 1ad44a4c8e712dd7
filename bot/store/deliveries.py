"""The sender's side of the outbox."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import text

from agent_reach.bot.records.audit import AuditEntry
from agent_reach.bot.records.post import Post, Sent
from agent_reach.bot.records.session import session_at
from agent_reach.bot.store.codec import INPUT, POST, SENT
from agent_reach.bot.store.database import Database, Transaction
from agent_reach.bot.store.dispatch import Dispatcher, Lane
from agent_reach.bot.store.inbox import add_input

SAVE_POST = text("""
    INSERT INTO outbox (key, session_id, user_id, version, pending, claims, created_at, body)
    VALUES (:key, :session, :user, 1, true, 0, :now, :body)
    ON CONFLICT (key) DO UPDATE SET version = outbox.version + 1, pending = true, body = excluded.body
    WHERE outbox.body <> excluded.body
""")
_CLAIM = text("""
    UPDATE outbox SET claims = claims + 1 WHERE session_id = :session AND pending
    RETURNING seq, version, claims, created_at, body, sent
""")
_REPORT = text("""
    UPDATE outbox SET sent = :sent, claims = :claims, pending = (version <> :version OR NOT :done) WHERE seq = :seq
""")


@dataclass(slots=True)
class Delivery:
    seq: int
    version: int
    created_at: float
    post: Post
    sent: Sent
    in_doubt: bool
    """An attempt may have got through that `sent` doesn't show."""
    done: bool = False
    diverted: Post | None = None
    """To be sent in this one's stead."""
    audit: list[AuditEntry] = field(default_factory=list)


class Deliveries:
    def __init__(self, database: Database, dispatcher: Dispatcher) -> None:
        self._database = database
        self._dispatcher = dispatcher

    async def claim(self, session: str) -> list[Delivery]:
        """A session's unsent posts, oldest first. They count as in doubt until they are reported on."""
        rows = await self._database.persist(
            lambda transaction: transaction.connection.execute(_CLAIM, {"session": session}).all()
        )
        return [
            Delivery(seq, version, created_at, POST.load(body), SENT.load(sent) if sent else Sent(), claims > 1)
            for seq, version, claims, created_at, body, sent in sorted(map(tuple, rows))
        ]

    async def report(self, session: str, deliveries: Sequence[Delivery]) -> None:
        rows = [
            {
                "seq": each.seq,
                "version": each.version,
                "done": each.done,
                "claims": int(each.in_doubt),
                "sent": SENT.dump(each.sent),
            }
            for each in deliveries
        ]
        arrivals = [
            (session_at(each.sent.place.under(each.sent.messages[0])), each.post.key, INPUT.dump(each.post.then))
            for each in deliveries
            if each.post.then and each.sent.place and each.sent.messages
        ]

        diverted = [post_row(session, each.diverted) for each in deliveries if each.diverted]

        def write(transaction: Transaction) -> None:
            transaction.connection.execute(_REPORT, rows)
            if diverted:
                transaction.connection.execute(SAVE_POST, diverted)
            for arrival in arrivals:
                add_input(transaction.connection, *arrival)
            transaction.audit += [entry for each in deliveries for entry in each.audit]

        await self._database.persist(write)
        for thread, _key, _body in arrivals:
            self._dispatcher.wake(Lane("inbox", thread))
        if diverted:
            self._dispatcher.wake(Lane("outbox", session))


def post_row(session: str, post: Post) -> dict[str, object]:
    user = post.request.user if post.request else ""
    return {"session": session, "key": post.key, "user": user, "now": time.time(), "body": POST.dump(post)}
