import re

import pytest
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from agent_reach.bot.playground import SlackStandIn


@pytest.fixture
async def slack():
    async with SlackStandIn() as slack:
        yield slack


@pytest.fixture
def client(slack):
    return AsyncWebClient(slack.bot_token, base_url=slack.api_url, retry_handlers=[])


@pytest.fixture
def heard():
    """Every payload that reached the app."""
    return []


@pytest.fixture
def app(slack, client, heard):
    """A Bolt app that acknowledges whatever no listener of the test's takes."""
    app = AsyncApp(client=client, signing_secret=slack.signing_secret, ignoring_self_events_enabled=False)

    @app.use
    async def record(body, next):
        heard.append(body)
        await next()

    return app


@pytest.fixture
async def connect(slack, app):
    handlers = []

    async def connect(*, catch_all=True):
        if catch_all:

            @app.event(re.compile(".*"))
            async def ignore():
                pass

        handlers.append(handler := AsyncSocketModeHandler(app, slack.app_token))
        await handler.connect_async()
        await slack.connected()
        return handler

    yield connect
    for handler in handlers:
        await handler.close_async()
