import asyncio
import time

import aiohttp
import pytest
import time_machine
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from agent_reach.bot.playground import SlackStandIn

SHOP = "C0SHOP"
QUIET = {"unfurl_links": False, "unfurl_media": False}


async def error_of(call):
    with pytest.raises(SlackApiError) as refused:
        await call
    return refused.value.response["error"]


def plain(text):
    return {"type": "plain_text", "text": text}


def markdown(text):
    return {"type": "markdown", "text": text}


def section(text, **options):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, **options}}


def rich(*runs):
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": list(runs)}]}


def actions(*elements):
    return {"type": "actions", "elements": [{"type": "button", "text": plain("Go"), **each} for each in elements]}


def table(rows, text="x"):
    return {"type": "table", "rows": [[{"type": "raw_text", "text": text}]] * rows}


async def test_tokens_and_scopes_are_checked():
    async with SlackStandIn(scopes=["chat:write", "channels:read", "users:read"]) as slack:
        bot, app, stranger, nobody = (
            AsyncWebClient(token, base_url=slack.api_url)
            for token in (slack.bot_token, slack.app_token, "xoxb-1", None)
        )
        assert (await bot.auth_test()).headers["x-oauth-scopes"] == "channels:read,chat:write,users:read"
        assert await error_of(stranger.auth_test()) == "invalid_auth"
        assert await error_of(nobody.auth_test()) == "not_authed"
        assert await error_of(app.users_list()) == "not_allowed_token_type"
        assert await error_of(bot.apps_connections_open(app_token=slack.bot_token)) == "not_allowed_token_type"
        assert (await bot.conversations_info(channel=SHOP))["channel"]["name"] == "shop"
        assert await error_of(bot.conversations_info(channel="C0MANAGERS")) == "missing_scope"
        assert "email" not in (await bot.users_info(user="U0STAFF"))["user"]["profile"]
        assert slack.violations == []


async def test_only_malformed_calls_are_violations(slack, client):
    assert await error_of(client.api_call("chat.shout")) == "unknown_method"
    assert await error_of(client.chat_postMessage(channel=SHOP, text="a", colour="red")) == "invalid_arg_name"
    assert await error_of(client.api_call("users.info")) == "invalid_arguments"
    assert await error_of(client.chat_postMessage(channel="C0NONE", text="a")) == "channel_not_found"
    assert [call.method for call in slack.violations] == ["chat.shout", "chat.postMessage", "users.info"]
    assert len(slack.calls) == 4


@pytest.mark.parametrize(
    ("most", "too_much"),
    [
        ([section("x" * 3000)], [section("x" * 3001)]),
        ([section("x")], [section("")]),
        ([section("x")], [section("x", emoji=True)]),
        ([{"type": "divider"}] * 50, [{"type": "divider"}] * 51),
        ([markdown("x" * 6000)] * 2, [markdown("x" * 6001)] * 2),
        ([actions({"value": "x" * 2000})], [actions({"value": "x" * 2001})]),
        ([actions({"action_id": "a"}, {"action_id": "b"})], [actions({"action_id": "a"}, {"action_id": "a"})]),
        ([table(100)], [table(101)]),
        ([table(1)], [table(1)] * 2),
        ([table(100, "x" * 100)], [table(100, "x" * 101)]),
        (
            [{"type": "plan", "title": "a", "tasks": [{"task_id": "1", "title": "b", "status": "pending"}]}],
            [{"type": "task_card", "task_id": "1", "title": "b", "status": "pending"}],
        ),
        (
            [{"type": "container", "title": plain("a"), "child_blocks": [section("b")]}],
            [{"type": "container", "title": plain("a"), "child_blocks": [markdown("b")]}],
        ),
    ],
)
async def test_blocks_pass_up_to_slacks_limits_and_no_further(slack, client, most, too_much):
    await client.chat_postMessage(channel=SHOP, text="a", blocks=most)
    await error_of(client.chat_postMessage(channel=SHOP, text="a", blocks=too_much))
    assert len(slack.channel().messages) == len(slack.violations) == 1


async def test_pings_and_fetches_are_recorded(slack, client):
    for block, options, pings, fetched in [
        (markdown("<!channel> <@U0STAFF> <!subteam^S0SUPPORT>"), QUIET, ["channel", "U0STAFF", "S0SUPPORT"], []),
        (markdown("&lt;!channel&gt; `<@U0STAFF>` `https://a.example`"), {}, [], []),
        (markdown("![a](https://a.example/i) [b](https://b.example)"), QUIET, [], ["https://a.example/i"]),
        (markdown("https://a.example"), {"unfurl_links": False}, [], ["https://a.example"]),
        (section("@here https://a.example"), {}, ["here"], ["https://a.example"]),
        (section("@here https://a.example", verbatim=True), {}, [], []),
        (rich({"type": "user", "user_id": "U0GUEST"}, {"type": "text", "text": "<!here>"}), {}, ["U0GUEST"], []),
    ]:
        before = len(slack.pings), len(slack.fetched)
        await client.chat_postMessage(channel=SHOP, text="a", blocks=[block], **options)
        assert (slack.pings[before[0] :], slack.fetched[before[1] :]) == (pings, fetched), block


async def test_a_stream_grows_conflicts_with_updates_and_dies(slack, client):
    root = (await client.chat_postMessage(channel=SHOP, text="a"))["ts"]
    reader = {"recipient_user_id": "U0STAFF", "recipient_team_id": "T0REACH"}
    assert await error_of(client.chat_startStream(channel=SHOP, thread_ts=root)) == "missing_recipient_user_id"

    async def start():
        started = await client.chat_startStream(channel=SHOP, thread_ts=root, markdown_text="In ", **reader)
        return {"channel": SHOP, "ts": started["ts"]}

    stream = await start()
    await client.chat_appendStream(**stream, markdown_text="stock")
    assert await error_of(client.chat_update(**stream, text="b")) == "streaming_state_conflict"
    chunks = [{"type": "markdown_text", "text": "b"}]
    assert await error_of(client.chat_appendStream(**stream, chunks=chunks)) == "streaming_mode_mismatch"
    await client.chat_stopStream(**stream, markdown_text=": 86", blocks=[section("Checked")])
    assert (await slack.channel().answer()).text == "In stock: 86\nChecked"

    stream = await start()
    with time_machine.travel(time.time() + 301):
        assert await error_of(client.chat_stopStream(**stream)) == "message_not_in_streaming_state"
        await client.chat_update(**stream, text="b", blocks=[markdown("Mended")])
    assert (await slack.channel().answer()).text == "Mended"


async def test_a_repeated_task_replaces_its_status_and_adds_to_its_output(slack, client):
    root = await client.chat_postMessage(channel="U0STAFF", text="a")
    task = {"type": "task_update", "id": "1", "title": "Look", "status": "in_progress", "output": "8"}
    started = await client.chat_startStream(channel=root["channel"], thread_ts=root["ts"], chunks=[task])
    done = task | {"status": "complete", "output": "6"}
    await client.chat_stopStream(channel=root["channel"], ts=started["ts"], chunks=[done])
    trace = await slack.staff.dms.trace("86")
    assert [task["status"] for task in trace.blocks[0]["tasks"]] == ["complete"]


async def test_history_pages_and_keeps_metadata_back_until_asked(client):
    metadata = {"event_type": "sent", "event_payload": {"key": "k"}}
    root = (await client.chat_postMessage(channel=SHOP, text="root", metadata=metadata))["ts"]
    stamps = [(await client.chat_postMessage(channel=SHOP, text=str(n), thread_ts=root))["ts"] for n in range(5)]
    await client.chat_update(channel=SHOP, ts=root, text="first")

    pages = await client.conversations_replies(channel=SHOP, ts=root, limit=2, oldest=stamps[0], latest=stamps[4])
    assert [[m["text"] for m in page["messages"]] async for page in pages] == [["first", "1", "2"], ["first", "3"]]
    [bare] = (await client.conversations_history(channel=SHOP))["messages"]
    [whole] = (await client.conversations_history(channel=SHOP, include_all_metadata=True))["messages"]
    assert (bare["metadata"], whole["metadata"], whole["reply_count"]) == ({"event_type": "sent"}, metadata, 5)


async def test_a_crowd_is_listed_in_pages_without_outsiders(slack, client):
    crowd = slack.add_crowd(2500)
    members = [
        id async for page in await client.conversations_members(channel=SHOP, limit=999) for id in page["members"]
    ]
    users = [user["id"] async for page in await client.users_list(limit=1000) for user in page["members"]]
    assert members[-2500:] == users[-2500:] == crowd
    assert "U0OUTSIDER" not in users


async def test_only_the_team_tells_an_outsider_from_an_admin(client):
    outsider = (await client.users_info(user="U0OUTSIDER"))["user"]
    manager = (await client.users_info(user="U0MANAGER2", include_locale=True))["user"]
    assert (outsider["is_admin"], outsider["team_id"], "is_stranger" in outsider) == (True, "T0VENDOR", False)
    assert (manager["profile"]["email"], manager["locale"]) == ("manager2@example.com", "en-US")


async def test_a_tier_runs_out_and_comes_back(slack, client):
    for _ in range(20):
        await client.usergroups_list()
    with pytest.raises(SlackApiError) as refused:
        await client.usergroups_list()
    assert refused.value.response.status_code == 429
    with time_machine.travel(time.time() + int(refused.value.response.headers["Retry-After"])):
        assert (await client.usergroups_list(include_users=True))["usergroups"][0]["users"] == ["U0SUPPORT"]
    slack.api.rate_limits = False
    for _ in range(21):
        await client.usergroups_list()


async def test_only_a_lost_reply_takes_effect(slack, client):
    slack.faults.error("chat.postMessage", "is_archived")
    slack.faults.throttle("chat.postMessage")
    slack.faults.server_error("chat.postMessage")
    slack.faults.lose_request("chat.postMessage")
    slack.faults.lose_reply("chat.postMessage")
    for number, error in enumerate([SlackApiError] * 3 + [aiohttp.ClientError] * 2):
        with pytest.raises(error):
            await client.chat_postMessage(channel=SHOP, text=str(number))
    await client.chat_postMessage(channel=SHOP, text="5")
    assert slack.channel().text == "4\n5"


async def test_an_ephemeral_message_needs_a_member_and_a_thread_that_exists(slack, client):
    root = (await client.chat_postMessage(channel=SHOP, text="a"))["ts"]
    assert await error_of(client.chat_postEphemeral(channel=SHOP, user="U0GUEST", text="b")) == "user_not_in_channel"
    await client.chat_postEphemeral(channel=SHOP, user="U0STAFF", text="unseen", thread_ts=root)
    await client.chat_postEphemeral(channel=SHOP, user="U0STAFF", text="seen")
    assert [whisper.text for whisper in slack.staff.whispers] == ["seen"]


async def test_a_file_goes_up_and_comes_down_only_with_the_token(slack, client):
    await client.files_upload_v2(channel=SHOP, filename="stock.csv", content=b"a,b")
    message = await slack.channel().message("stock.csv")
    assert slack.files_of(message) == {"stock.csv": b"a,b"}
    url = message.data["files"][0]["url_private"]
    async with aiohttp.ClientSession() as http:
        assert "Sign in" in await (await http.get(url)).text()
        assert await (await http.get(url, headers={"Authorization": f"Bearer {slack.bot_token}"})).read() == b"a,b"


async def test_a_trigger_works_once_and_for_three_seconds(slack, client, bot, heard):
    card = await (await slack.staff.mention("ship")).card()
    view = {"type": "modal", "title": plain("A"), "blocks": []}
    await slack.staff.click(card, "Approve")
    await slack.staff.click(card, "Approve")
    first, second = (body["trigger_id"] for body in heard if "trigger_id" in body)
    await client.views_open(trigger_id=first, view=view)
    assert await error_of(client.views_open(trigger_id=first, view=view)) == "exchanged_trigger_id"
    with time_machine.travel(time.time() + 4):
        assert await error_of(client.views_open(trigger_id=second, view=view)) == "expired_trigger_id"


async def test_a_stalled_call_takes_effect_and_stays_unanswered(slack, client):
    slack.faults.stall("chat.postMessage")
    posting = asyncio.create_task(client.chat_postMessage(channel=SHOP, text="a"))
    await slack.call("chat.postMessage")
    await client.auth_test()
    assert (slack.channel().text, posting.done()) == ("a", False)
    posting.cancel()
