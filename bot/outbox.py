"""Sending a session's stored posts: each once, in order, and only to readers who may see it."""

import asyncio
import logging
from collections.abc import Awaitable, Mapping
from dataclasses import replace
from typing import TypeVar

from agent_reach.bot.agent.audiences import Audiences
from agent_reach.bot.agent.moving import pointer_to_dm
from agent_reach.bot.chat.events import Place
from agent_reach.bot.chat.platform import InDoubt, Page, Platform, PlatformError, Refused, TryLater
from agent_reach.bot.chat.views import Draft, Trace, View, notice
from agent_reach.bot.language import speaking
from agent_reach.bot.records.audit import AuditEntry
from agent_reach.bot.records.post import Content, Destination, Person, Upload, Whisper
from agent_reach.bot.store.deliveries import Delivery
from agent_reach.bot.store.dispatch import Lane
from agent_reach.bot.store.store import Store

T = TypeVar("T")
log = logging.getLogger(__name__)

LOOKUP_ATTEMPTS = 3
LONGEST_BACKOFF = 30


class Outbox:
    def __init__(self, store: Store, platforms: Mapping[str, Platform], audiences: Audiences) -> None:
        self._store = store
        self._platforms = platforms
        self._audiences = audiences
        self._retries: dict[str, asyncio.TimerHandle] = {}

    async def drain(self, session: str) -> None:
        if retry := self._retries.pop(session, None):
            retry.cancel()
        deliveries = await self._store.deliveries.claim(session)
        waits = []
        for delivery in deliveries:
            if (wait := await self._attempt(delivery)) is not None:
                waits.append(wait)
                if not isinstance(delivery.post.content, Trace):  # Only a trace lets later posts overtake it.
                    break
        if deliveries:
            await self._store.deliveries.report(session, deliveries)
        if waits:
            self._retries[session] = asyncio.get_running_loop().call_later(min(waits), self._retry, session)

    def _retry(self, session: str) -> None:
        del self._retries[session]
        self._store.dispatcher.wake(Lane("outbox", session))

    async def _attempt(self, delivery: Delivery) -> float | None:
        """None once the post is dealt with, and otherwise the seconds to wait before trying again."""
        sent = delivery.sent
        try:
            await self._send(delivery)
        except (TryLater, InDoubt) as error:
            if not isinstance(delivery.post.content, Draft):  # A draft isn't worth a second try.
                sent.failures += 1
                backoff = min(0.1 * 2 ** min(sent.failures, 10), LONGEST_BACKOFF)
                return error.seconds if isinstance(error, TryLater) else backoff
        except Exception as error:
            log.error("A post to %s is given up: %s", delivery.post.to, error, exc_info=not isinstance(error, Refused))
            _audit(delivery, "undeliverable", reason=str(error)[:200])
            sent.given_up = not isinstance(delivery.post.content, Draft)
        delivery.done, sent.failures = True, 0
        return None

    async def _send(self, delivery: Delivery) -> None:
        post, sent = delivery.post, delivery.sent
        if sent.given_up and not sent.messages:
            return
        platform = self._platforms[post.to.platform]
        place = sent.place = sent.place or await _place_of(platform, post.to)
        content = post.content
        if post.holdings and not await self._audiences.may_show(place, post.holdings):
            content = _divert(delivery)

        match content:
            case Whisper() | Upload() if delivery.in_doubt and not _repeat_blindly(delivery):
                pass
            case Whisper():
                await _doubting(delivery, platform.whisper(place, content.user, content.text))
            case Upload():
                if file := await self._store.find.file(content.file):
                    await _doubting(delivery, platform.upload(place, file.name, file.content))
            case _:
                await _show(platform, place, delivery, content)


async def _place_of(platform: Platform, to: Destination) -> Place:
    return to if isinstance(to, Place) else Place(platform=to.platform, channel=await platform.direct_channel(to.user))


def _divert(delivery: Delivery) -> Content | None:
    """Send a post to its requester alone, and return what stands in its place."""
    post, request = delivery.post, delivery.post.request
    if isinstance(post.content, Draft) or request is None or request.role:
        return None
    person, arrival = Person(post.to.platform, request.user), post.then and replace(post.then, direct=True)
    delivery.diverted = replace(post, key=f"private:{post.key}", to=person, holdings=frozenset(), then=arrival)
    delivery.post = replace(post, then=None)
    with speaking(request.locale):
        return None if isinstance(post.content, Trace) else notice(pointer_to_dm())


async def _show(platform: Platform, place: Place, delivery: Delivery, view: View | None) -> None:
    """Bring the messages of one post in line with its latest view, which may need more of them or fewer."""
    messages, key = delivery.sent.messages, delivery.post.key
    pages: list[Page] = list(platform.pages(view)) if view else []
    if delivery.in_doubt:
        await _look_up(platform, place, delivery)
    for number, page in enumerate(pages):
        if number < len(messages):
            await platform.update(place, messages[number], page, f"{key}#{number}")
        else:
            messages.append(await _doubting(delivery, platform.post(place, page, f"{key}#{number}")))
    while len(messages) > len(pages):
        await platform.delete(place, messages[-1])
        messages.pop()


async def _look_up(platform: Platform, place: Place, delivery: Delivery) -> None:
    """Find whatever an earlier attempt posted and didn't get to record."""
    messages, key = delivery.sent.messages, delivery.post.key
    try:
        while found := await platform.find(place, f"{key}#{len(messages)}", delivery.created_at):
            if found in messages:
                break
            messages.append(found)
    except PlatformError as error:
        if isinstance(error, TryLater) or (isinstance(error, InDoubt) and delivery.sent.failures < LOOKUP_ATTEMPTS):
            raise
        if not _repeat_blindly(delivery):
            raise Refused("it can't be looked up, and has been repeated once already") from error
    delivery.in_doubt = False


def _repeat_blindly(delivery: Delivery) -> bool:
    """Whether a post that can't be looked up may be sent again, which it may once."""
    delivery.sent.blind_repeats += 1
    delivery.in_doubt = False
    if delivery.sent.blind_repeats == 1:
        _audit(delivery, "repeated_in_doubt")
    return delivery.sent.blind_repeats == 1


async def _doubting(delivery: Delivery, sending: Awaitable[T]) -> T:
    try:
        return await sending
    except InDoubt:
        delivery.in_doubt = True
        raise


def _audit(delivery: Delivery, outcome: str, **detail: str) -> None:
    request = delivery.post.request
    trace, user = (request.trace_id, request.user) if request else ("", "")
    delivery.audit.append(AuditEntry("delivery", trace, user, outcome, detail={"post": delivery.post.key, **detail}))
