"""Holds the ids, addresses and amounts in a small model's call to those that it has read."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from pydantic_core import from_json

from agent_reach.bot.models.model import Prompt, Reply, ToolCall
from agent_reach.bot.models.text import replayed
from agent_reach.tools.tool import Tool

_ID = re.compile(r'"([A-Za-z_#-]*)(\d{3,})"(?!\s*:)')
"""A JSON string such as "SO123456": its prefix and its digits."""
_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+|\S+\.[a-z]{2,4}")
"""An email address, a host or a file."""
_GAP = re.compile(r"(?<=\d)[,. -](?=\d)")
_NUMBER = re.compile(r"(?<![\d.])\d+(?:,\d{3})*(?:\.\d+)?")


def grounded(call: ToolCall, tools: Sequence[Tool], prompt: Prompt) -> ToolCall | None:
    """The call with any prefix that it cut off an id put back, or None if it made a value up."""
    read = unicodedata.normalize("NFKC", "\n".join(entry.text for entry in prompt if not isinstance(entry, Reply)))
    digits = _GAP.sub("", read)
    if any(number not in digits for _prefix, number in _ID.findall(call.arguments)):
        return None
    arguments = from_json(replayed(call))
    for tool in (tool for tool in tools if tool.full_name == call.name):
        if any(_is_made_up(arguments.get(name), read, tool.writes) for name in tool.schema.get("required", ())):
            return None
    return replace(call, arguments=_ID.sub(lambda id: id[0] if id[1] else f'"{_in_full(id[2], read)}"', call.arguments))


def _is_made_up(value: object, read: str, writes: bool) -> bool:
    """A read may take a number that was given in words or worked out. For a write, it is better to ask."""
    match value:
        case list():
            return any(_is_made_up(each, read, writes) for each in value)
        case str():
            return bool(_ADDRESS.fullmatch(value)) and value.lower() not in read.lower()
        case int() | float() if writes and not isinstance(value, bool):
            return all(float(number.replace(",", "")) != abs(value) for number in _NUMBER.findall(read))
    return False


def _in_full(digits: str, read: str) -> str:
    spellings = set(re.findall(rf"(?<![A-Za-z\d])(?:[A-Za-z]+-?)?{digits}(?!\d)", read))
    return spellings.pop() if len(spellings) == 1 else digits
