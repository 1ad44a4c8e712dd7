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
    app = AsyncApp(client=client, signing_secret=slack.signing_secret, ignoring_self_events_enabled=False)

    @app.use
    async def record(body, next):
        heard.append(body)
        await next()

    return app


@pytest.fixture
async def connect(slack, app):
    handlers = []

    async def connect():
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


def plain(text):
    return {"type": "plain_text", "text": text}


def button(label):
    return {"type": "button", "text": plain(label), "action_id": label.lower(), "value": "7"}


CARD = [
    {"type": "section", "text": plain("Ship it?")},
    {"type": "input", "block_id": "why", "label": plain("Reason"), "optional": True,
     "element": {"type": "plain_text_input", "action_id": "comment"}},
    {"type": "actions", "elements": [button("Approve"), button("Edit")]},
]  # fmt: skip
SHIPPED = {"text": plain("shipped"), "value": "1"}
FORM = {
    "type": "modal", "callback_id": "edit", "title": plain("Edit"), "submit": plain("Save"),
    "blocks": [
        {"type": "input", "block_id": "order_id", "label": plain("Order"),
         "element": {"type": "plain_text_input", "action_id": "v", "initial_value": "SO1"}},
        {"type": "input", "block_id": "status", "label": plain("Status"),
         "element": {"type": "static_select", "action_id": "v", "options": [SHIPPED]}},
    ],
}  # fmt: skip


@pytest.fixture
async def bot(slack, app, connect):
    """Echoes a mention in bold, or asks for a manager's approval to ship."""

    @app.event("app_mention")
    async def ask(event, say):
        thread = event.get("thread_ts", event["ts"])
        if "ship" in event["text"]:
            await say(text="Ship it?", blocks=CARD, thread_ts=thread)
        else:
            await say(text="…", blocks=[{"type": "markdown", "text": f"**{event['text'][11:]}**"}], thread_ts=thread)

    @app.action("approve")
    async def approve(ack, body, client):
        await ack()
        channel, message, user = body["channel"]["id"], body["message"], body["user"]["id"]
        if user == slack.manager.id:
            reason = body["state"]["values"]["why"]["comment"]["value"]
            blocks = [
                {"type": "section", "text": plain(f"Done: {reason}")},
                {"type": "actions", "elements": [button("Undo")]},
            ]
            await client.chat_update(channel=channel, ts=message["ts"], text="Done", blocks=blocks)
        else:
            await client.chat_postEphemeral(channel=channel, user=user, thread_ts=message["thread_ts"], text="Not you")

    @app.action("edit")
    async def edit(ack, body, client):
        await ack()
        await client.views_open(trigger_id=body["trigger_id"], view=FORM)

    @app.view("edit")
    async def save(ack, view):
        if view["state"]["values"]["order_id"]["v"]["value"].startswith("SO"):
            await ack()
        else:
            await ack(response_action="errors", errors={"order_id": "No such order"})

    @app.event("app_home_opened")
    async def home(event, client):
        await client.views_publish(user_id=event["user"], view={"type": "home", "blocks": CARD})

    await connect()
    yield
    assert slack.violations == []
