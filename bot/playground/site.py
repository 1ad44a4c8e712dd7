"""Serves the web page."""

from aiohttp import web

from agent_reach.bot.playground.workspace import Workspace


class Site:
    def __init__(self, workspace: Workspace) -> None:
        self.banner = {"text": "", "tone": "neutral"}
        self._workspace = workspace

    @property
    def url(self) -> str:
        return self._workspace.origin

    def routes(self) -> list[web.RouteDef]:
        return []

    async def close(self) -> None:
        pass
