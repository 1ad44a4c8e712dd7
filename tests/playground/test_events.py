import aiohttp
import pytest
from aiohttp.test_utils import TestServer
from slack_sdk.errors import SlackApiError

from agent_reach.bot.playground import SlackStandIn


def kinds(heard):
    return sorted(body["event"].get("subtype", body["event"]["type"]) for body in heard)


@pytest.fixture
async def dial(slack, client):
    """Opens a bare socket, which acknowledges nothing by itself."""
    async with aiohttp.ClientSession() as http:

        async def dial():
            socket = await http.ws_connect((await client.apps_connections_open(app_token=slack.app_token))["url"])
            assert (await socket.receive_json())["type"] == "hello"
            return socket

        yield dial


async def test_a_mention_and_its_edit_each_arrive_twice_and_a_dm_once(slack, connect, heard):
    await connect()
    thread = await slack.staff.mention("a < b, see <https://a.example/?x&y> or a@example.com.")
    assert kinds(heard) == ["app_mention", "message"]
    assert heard[0]["event"]["text"] == (
        "<@U0REACH> a &lt; b, see &lt;<https://a.example/?x&amp;y>&gt; or <mailto:a@example.com|a@example.com>."
    )
    heard.clear()
    await slack.staff.edit(thread.messages[0], "b")
    await slack.staff.delete(thread.messages[0])
    await slack.staff.dm("<@U0REACH> this", files={"a.csv": b"1"})
    assert kinds(heard) == ["app_mention", "file_share", "message_changed", "message_deleted"]


async def test_deleting_a_threads_first_message_arrives_as_a_change(slack, connect, heard):
    await connect()
    thread = await slack.staff.say("a")
    await slack.support.reply(thread, "b")
    await slack.staff.delete(thread.messages[0])
    assert heard[-1]["event"]["message"]["subtype"] == "tombstone"


async def test_the_app_hears_of_changes_other_apps_and_its_own_posts(slack, client, connect, heard):
    await connect()
    await slack.join(slack.guest, "C0SHOP")
    await slack.leave(slack.guest, "C0SHOP")
    await slack.promote(slack.staff)
    await slack.join_group(slack.staff, "S0SUPPORT")
    await slack.share_channel("C0ALERTS")
    await slack.post_as_app("Disk full")
    await client.chat_postMessage(channel="C0SHOP", text="a")
    await slack.settled()
    assert kinds(heard) == [
        *("bot_message", "channel_shared", "member_joined_channel", "member_left_channel"),
        *("message", "subteam_members_changed", "user_change"),
    ]
    assert (await client.users_info(user="U0STAFF"))["user"]["is_admin"]


async def test_only_subscribed_events_are_sent():
    async with SlackStandIn(events=["app_mention"]) as slack:
        with slack.unacknowledged():
            await slack.staff.mention("a")
            await slack.staff.dm("b")
        assert kinds(slack.delivery.unacknowledged) == ["app_mention"]


async def test_a_duplicate_has_the_same_event_id(slack, connect, heard):
    await connect()
    slack.duplicate_events()
    await slack.staff.dm("a")
    assert heard[0]["event_id"] == heard[1]["event_id"]


async def test_an_event_is_tried_four_times(slack, dial):
    slack.delivery.ack_seconds, slack.delivery.retry_delays = 0.001, (0, 0, 0)
    socket = await dial()
    with pytest.raises(TimeoutError, match="didn't acknowledge"):
        await slack.staff.dm("a")
    assert [(await socket.receive_json())["retry_attempt"] for _ in range(4)] == [0, 1, 2, 3]


async def test_a_new_connection_gets_unacknowledged_events_but_no_clicks(slack, client, dial):
    first = await dial()
    go = {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Go"}}]}
    await client.chat_postMessage(channel="C0SHOP", text="a", blocks=[go])
    with slack.unacknowledged():
        await slack.staff.click(await slack.channel().card(), "Go")
    echo, click = await first.receive_json(), await first.receive_json()
    assert (echo["type"], click["type"]) == ("events_api", "interactive")
    await slack.drop_socket()

    second = await dial()
    with slack.unacknowledged():
        await slack.staff.dm("b")
    again, following = await second.receive_json(), await second.receive_json()
    assert (again["payload"], again["retry_attempt"]) == (echo["payload"], 1)
    assert following["payload"]["event"]["text"] == "b"


async def test_signed_http_carries_events_clicks_and_forms(slack, app, bot):
    async with TestServer(app.web_app()) as server:
        slack.deliver_to(str(server.make_url("/slack/events")))
        thread = await slack.staff.mention("ship")
        await slack.staff.click(await thread.card(), "Edit")
        objections = await slack.staff.submit(await slack.staff.form(), order="X", status="shipped")
        assert objections == {"order_id": "No such order"}

        slack.delivery.signing_secret = "another"
        with pytest.raises(TimeoutError):
            await slack.staff.click(thread.messages[1], "Edit")


async def test_a_silenced_socket_carries_nothing_and_its_successor_catches_up(slack, dial):
    await dial()
    slack.silence_socket()
    with slack.unacknowledged():
        await slack.staff.dm("a")
    assert not slack.delivery.connected
    assert (await (await dial()).receive_json())["payload"]["event"]["text"] == "a"


async def test_the_stop_button_ends_a_stream_and_tells_the_app(slack, client, connect, heard):
    await connect()
    thread = slack.thread_of((await slack.staff.dm("a")).messages[0])
    started = await client.chat_startStream(channel=thread.channel, thread_ts=thread.id, markdown_text="b")
    await slack.staff.press_stop(thread)
    assert heard[-1]["event"]["streaming_message_ts"] == [started["ts"]]
    with pytest.raises(SlackApiError, match="stopped_by_user"):
        await client.chat_appendStream(channel=thread.channel, ts=started["ts"], markdown_text="c")
