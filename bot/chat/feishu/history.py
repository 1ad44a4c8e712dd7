"""Reading a thread back."""

from collections.abc import AsyncIterator

from agent_reach.bot.chat.events import Message, Place
from agent_reach.bot.chat.feishu.api import Api, Json
from agent_reach.bot.chat.feishu.messages import Bot, from_history
from agent_reach.bot.chat.rejections import tolerating

UNREADABLE = {230011, 230050, 230110}
"""Recalled, or older than the bot's time in the group."""


async def thread(api: Api, bot: Bot, place: Place, before: str, limit: int) -> list[Message]:
    if place.thread is None or place.thread == before:
        return []
    root, last = await _fetch(api, place.thread), await _fetch(api, before)
    first = [message] if root and (message := from_history(root, place, bot)) else []
    latest: list[Message] = []
    if last:
        async for item in _topic(api, last) if last.get("thread_id") else _quoted(api, last):
            if len(first) + len(latest) >= limit or item["message_id"] == place.thread:
                break
            if message := from_history(item, place, bot):
                latest.append(message)
    return [*first, *reversed(latest)]


async def _topic(api: Api, last: Json) -> AsyncIterator[Json]:
    query = {"container_id_type": "thread", "container_id": last["thread_id"], "sort_type": "ByCreateTimeDesc"}
    reached = False
    async for page in api.pages("/im/v1/messages", {**query, "page_size": 50}):
        for item in page:
            if reached:
                yield item
            reached = reached or item["message_id"] == last["message_id"]


async def _quoted(api: Api, last: Json) -> AsyncIterator[Json]:
    """Replies outside a topic can't be listed, but each names the message that it quotes."""
    while last.get("parent_id") and (parent := await _fetch(api, last["parent_id"])):
        yield (last := parent)


async def _fetch(api: Api, message: str) -> Json | None:
    with tolerating(*UNREADABLE):
        return next(iter((await api.get(f"/im/v1/messages/{message}"))["items"]), None)
    return None
