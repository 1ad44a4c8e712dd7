"""Takes apart what a model wrote as plain text: its thoughts, its answer, and calls that no server picked out."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from pydantic_core import from_json

from agent_reach.bot.models.model import ToolCall

_THINK, _THOUGHT = "<think>", "</think>"
_TAGS = (_THINK, _THOUGHT, "<tool_call>", "<function=")
_CLOSER = re.compile(_THOUGHT)
_CALL = re.compile(r"<tool_call>|<function=")
_BARE_CALL = re.compile(r'\[?\s*\{\s*"name"\s*:')
_BARE_CALL_BEGINNING = re.compile(r'\[?\s*(\{\s*("(n(a(m(e"?)?)?)?)?)?)?')
_FUNCTION = re.compile(r"<function=([^<>]*)>")
_NAME = re.compile(r'"name"\s*:\s*"([^"]*)"')


def json_text(value: Any) -> str:
    """Arguments as a string, whether they came as one, as an object or as nothing."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def is_object(arguments: str) -> bool:
    try:
        return isinstance(from_json(arguments, allow_inf_nan=False), dict)
    except (ValueError, TypeError):
        return False


def replayed(call: ToolCall) -> str:
    """Servers parse the arguments in history, and one broken string would fail every later request."""
    return call.arguments if is_object(call.arguments) else "{}"


def split_thoughts(text: str) -> tuple[str, str]:
    """The thoughts and the rest. Either tag may be missing."""
    text = text.lstrip()
    if text.startswith(_THINK):
        thoughts, _, rest = text.partition(_THOUGHT)
        return thoughts, rest.lstrip()
    if closer := _outside_code(_CLOSER, text):
        return text[: closer.end()], text[closer.end() :].lstrip()
    return "", text


def thinks_unannounced(text: str) -> bool:
    thoughts, _ = split_thoughts(text)
    return bool(thoughts) and not thoughts.startswith(_THINK)


def visible(text: str) -> str:
    """What may be shown of a text that is still growing."""
    _, answer = split_thoughts(text)
    if _BARE_CALL.match(answer) or _BARE_CALL_BEGINNING.fullmatch(answer):
        return ""
    if call := _outside_code(_CALL, answer):
        return answer[: call.start()].rstrip()
    before, bracket, tail = answer.rpartition("<")
    return before if bracket and any(tag.startswith(bracket + tail) for tag in _TAGS) else answer


def read(text: str, reasoning: str, is_tool: Callable[[str], bool]) -> tuple[str, list[ToolCall]]:
    """The answer in a finished text, and the calls that it spells out."""
    thoughts, answer = split_thoughts(text)
    if _BARE_CALL.match(answer) and ('"arguments"' in answer or '"parameters"' in answer):
        calls = list(_json_calls(answer))
        if all(is_tool(call.name) for call in calls):  # Otherwise it is JSON that someone asked for.
            return "", calls
    if call := _outside_code(_CALL, answer):
        return answer[: call.start()].rstrip(), list(_tagged_calls(answer[call.start() :]))
    # A call among the thoughts is meant only if it is the model's last word.
    thoughts = (thoughts or reasoning).removesuffix(_THOUGHT).rstrip()
    if not answer and thoughts.endswith(("</tool_call>", "</function>")):
        return "", list(_tagged_calls(_closing_calls(thoughts)))
    return answer.rstrip(), []


def _outside_code(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """A tag between backticks is being quoted, not used."""
    if "<" not in text:
        return None
    backticks = position = 0
    for match in pattern.finditer(text):
        backticks += text.count("`", position, match.start())
        position = match.start()
        if backticks % 2 == 0:
            return match
    return None


def _closing_calls(thoughts: str) -> str:
    """The run of calls at the very end, without any that the model only weighed up before."""
    opener, closer = ("<tool_call>", "</tool_call>") if "<tool_call>" in thoughts else ("<function=", "</function>")
    run = []
    for block in reversed(thoughts.split(opener)[1:]):
        if not block.rstrip().endswith(closer):
            break
        run.append(opener + block)
    return "".join(reversed(run))


def _tagged_calls(text: str) -> Iterator[ToolCall]:
    for block in text.split("<tool_call>"):
        body = block.partition("</tool_call>")[0].strip()
        if body.startswith("<function="):
            yield from _xml_calls(body)
        elif body:
            yield from _json_calls(body)


def _json_calls(text: str) -> Iterator[ToolCall]:
    try:
        written = from_json(text)
        yield from [
            ToolCall(str(call["name"]), json_text(call.get("arguments", call.get("parameters"))))
            for call in (written if isinstance(written, list) else [written])
        ]
    except (ValueError, TypeError, KeyError):
        # No repair can turn this into arguments, so the model is told that its call was broken.
        name = _NAME.search(text)
        yield ToolCall(name[1] if name else "", f"<tool_call>{text}")


def _xml_calls(text: str) -> Iterator[ToolCall]:
    """Qwen's form. Every value is a string, which the check of arguments decodes where the schema says so."""
    _, *pieces = _FUNCTION.split(text)
    for name, rest in zip(pieces[::2], pieces[1::2], strict=True):
        body, closed, _ = rest.partition("</function>")
        arguments = {}
        for parameter in body.split("<parameter=")[1:]:
            key, _, value = parameter.partition(">")
            arguments[key] = value.partition("</parameter>")[0].removeprefix("\n").removesuffix("\n")
        yield ToolCall(name, json_text(arguments) if closed else f"<function={name}>{body}")
