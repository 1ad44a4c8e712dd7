"""Every tool of every source, as the configuration shapes it."""

import asyncio
import importlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent_reach.tools.sources.modules import load_function
from agent_reach.tools.sources.settings import Override, SourceSettings
from agent_reach.tools.sources.signature import bind_hook
from agent_reach.tools.sources.source import Source, SourceError
from agent_reach.tools.tool import HOOKS, READ_TIMEOUT, WRITE_TIMEOUT, Tool
from agent_reach.tools.validation import suggestion
from agent_reach.tools.verbs import changing_verb

log = logging.getLogger(__name__)

RESERVED = "reach"
OPEN_TIMEOUT = 120
_CLASSES = {
    "python": "PythonSource",
    "isolated": "IsolatedSource",
    "mcp": "McpSource",
    "openapi": "OpenApiSource",
    "sql": "SqlSource",
    "docs": "DocsSource",
    "web": "WebSource",
}


class Catalogue:
    def __init__(self, sources: Mapping[str, SourceSettings], folder: Path) -> None:
        self._settings = sources
        self._folder = folder
        self._sources: dict[str, Source] = {}
        self._tools: dict[str, list[Tool]] = {}
        self._problems: dict[str, list[str]] = {}
        self.tools: Mapping[str, Tool] = {}
        """By full name. A change makes a new mapping, so whatever is built from one can be kept until then."""
        self.problems: Sequence[str] = ()
        self.unavailable: frozenset[str] = frozenset()

    async def open(self) -> None:
        """Raises `SourceError`, with nothing left open, for a mistake in a Python source or in overrides."""
        for name in self._settings:
            if name == RESERVED:
                raise SourceError(f'The source name "{RESERVED}" is kept for the built-in tools. Choose another.')
            if not name.replace("-", "_").isidentifier():
                raise SourceError(f'The source name "{name}" must be a letter and then letters, digits, _ or -.')
        try:
            for outcome in await asyncio.gather(*map(self._open, self._settings), return_exceptions=True):
                if outcome is not None:
                    raise outcome
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        sources, self._sources = self._sources, {}
        outcomes = await asyncio.gather(*(source.close() for source in sources.values()), return_exceptions=True)
        for name, outcome in zip(sources, outcomes, strict=True):
            if outcome is not None:
                log.warning("Source %s did not close cleanly: %s", name, type(outcome).__name__)

    async def _open(self, name: str) -> None:
        settings = self._settings[name]
        kind = "isolated" if settings.isolate else settings.kind
        try:
            build = getattr(importlib.import_module(f"agent_reach.tools.sources.{kind}"), _CLASSES[kind])
            source = self._sources[name] = build(name, settings, self._folder)
            source.on_change = lambda: self._refresh(name)
            async with asyncio.timeout(OPEN_TIMEOUT):
                await source.open()
        except Exception as error:
            if isinstance(error, SourceError) and settings.python:
                raise
            self._problems[name] = [f"Source {name} is left out: {str(error) or type(error).__name__}"]
            self.unavailable |= {name}
            self._publish()
            return
        mistakes = self._refresh(name)
        names = [tool.name for tool in source.tools]
        for overridden in settings.overrides:
            if overridden not in names and not any(overridden in problem for problem in source.problems):
                advice = suggestion(overridden, names)
                raise SourceError(f'sources.{name}.overrides: {name} has no tool "{overridden}".{advice}')
        if mistakes:
            raise mistakes[0]

    def _refresh(self, name: str) -> list[SourceError]:
        """Returns the mistakes in overrides. Once the bot is running, each only leaves its tool out."""
        if (source := self._sources.get(name)) is None:
            return []
        tools: dict[str, Tool] = {}
        problems, mistakes = list(source.problems), []
        for tool in source.tools:
            if tool.name in tools:
                problems.append(f"A second tool named {tool.full_name} is left out.")
                continue
            try:
                tools[tool.name] = _configured(tool, self._settings[name], self._folder)
            except SourceError as error:
                problems.append(f"{tool.full_name} is left out: {error}")
                mistakes.append(error)
        self._tools[name], self._problems[name] = list(tools.values()), problems
        if tools:
            self.unavailable -= {name}
        self._publish()
        return mistakes

    def _publish(self) -> None:
        self.tools = {tool.full_name: tool for name in self._settings for tool in self._tools.get(name, ())}
        self.problems = tuple(problem for name in self._settings for problem in self._problems.get(name, ()))


def _configured(tool: Tool, settings: SourceSettings, folder: Path) -> Tool:
    if not tool.writes and changing_verb(tool.name):
        tool = replace(tool, writes=True, timeout=WRITE_TIMEOUT if tool.timeout == READ_TIMEOUT else tool.timeout)
    if tool.name in settings.overrides:
        tool = _overridden(tool, settings.overrides[tool.name], folder)
    hosts = tuple(dict.fromkeys((*tool.hosts, *settings.hosts)))
    leaves = tool.outbound or bool(hosts) or settings.kind in ("mcp", "openapi", "web")
    identity = settings.auth == "identity"
    return replace(
        tool,
        settings=settings.settings,
        hosts=hosts,
        outbound=leaves and not settings.internal,
        trusted=settings.trusted,
        identity=identity,
        private=tool.private or identity,
    )


def _overridden(tool: Tool, override: Override, folder: Path) -> Tool:
    changes: dict[str, Any] = override.model_dump(exclude_none=True)
    for key in changes.keys() & ({"cache"} if tool.writes else {"verify", "undo"}):
        kind = "write" if tool.writes else "read"
        raise SourceError(f"sources.{tool.source}.overrides.{tool.name}: a {kind} cannot have `{key}`.")
    for kind in changes.keys() & HOOKS:
        changes[kind] = bind_hook(load_function(changes[kind], folder), kind, tool.schema.get("properties", ()), {})
    return replace(tool, **changes)
