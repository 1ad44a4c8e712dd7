"""Turns a small model's empty or made-up calls into answers in words."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

from agent_reach.bot.models.model import Model, Prompt, Reply, Said
from agent_reach.tools.tool import Tool

_ID = re.compile(r'"[A-Za-z_#-]*(\d{3,})"(?!\s*:)')
"""A JSON string such as "SO123456", and its digits."""
_IN_WORDS = Said(
    "system", "(Reply briefly. If I asked you to do something, ask me for the id or the details that it takes.)"
)


class Wary:
    """Shown any tool, a small model calls it, with an invented id if it was given none. Shown none, it talks."""

    def __init__(self, model: Model) -> None:
        self._model = model

    async def complete(
        self,
        prompt: Prompt,
        tools: Sequence[Tool] = (),
        *,
        force: Tool | None = None,
        on_text: Callable[[str], None] | None = None,
    ) -> Reply:
        if force or not tools:
            return await self._model.complete(prompt, tools, force=force, on_text=on_text)
        # When no tool came near the request, it would search even for "thanks", and then call whatever it found.
        only_search = [tool.full_name for tool in tools] == ["reach.find_tools"]
        reply = Reply() if only_search else await self._model.complete(prompt, tools, on_text=on_text)
        if (reply.calls or reply.text) and not _invents_an_id(reply, prompt):
            return reply
        answer = await self._model.complete([*prompt, _IN_WORDS], on_text=on_text)
        return replace(answer, usage=reply.usage + answer.usage)

    async def ready(self) -> None:
        await self._model.ready()

    async def close(self) -> None:
        await self._model.close()


def _invents_an_id(reply: Reply, prompt: Prompt) -> bool:
    read = "\n".join(entry.text for entry in prompt if not isinstance(entry, Reply))
    numbers = re.sub(r"(?<=\d)[,. -](?=\d)", "", unicodedata.normalize("NFKC", read))
    return any(digits not in numbers for call in reply.calls for digits in _ID.findall(call.arguments))
