"""What only Slack has, through the whole bot."""

import pytest

from agent_reach.bot.testing.office import only_chat
from tests.fakes.prompts import prompt

pytestmark = pytest.mark.only("slack")


@pytest.fixture
async def agent_office(office):
    """With Agents turned on, as the guide says."""
    office.chat.workspace.scopes.add("assistant:write")
    office.chat.workspace.subscriptions.add("agent_session_stopped")
    await office.restart(slack=only_chat(office.chat)["slack"] | {"agent_surface": True})
    return office


async def test_the_agent_surface_is_off_by_default(office):
    await office.staff.open_messages()
    thread = await office.guest.mention("hello", channel="C0VENDORS")
    await thread.message()
    await office.idle()
    assert [call.method for call in office.chat.calls if call.method.startswith(("agents.", "assistant."))] == []


async def test_the_status_shows_while_it_works_and_the_stop_button_ends_the_turn(agent_office):
    office, slack = agent_office, agent_office.chat
    office.model.will_pause("Let me think. ", "never")
    thread = await office.staff.mention("think hard")
    await slack.call("chat.startStream")
    await slack.call("agents.sessions.setStatus")
    assert slack.status_of(thread) == "processing"

    await office.staff.press_stop(thread)
    await office.idle()
    await slack.call("agents.sessions.setStatus", 2)
    assert "Stopped" in thread.text and "never" not in thread.text
    assert slack.status_of(thread) == "active"
    assert not any(message.streaming for message in thread.messages)
    assert slack.calls_to("reactions.add") == []


async def test_each_suggested_prompt_is_answered_with_no_model(agent_office):
    office = agent_office
    await office.staff.open_messages()
    prompts = office.chat.workspace.prompts[office.staff.dms.channel]
    for suggested, expected in zip(prompts, ("lab.get_value", "lab:read"), strict=True):
        await (await office.staff.dm(suggested["message"])).message(expected)
    assert office.model.requests == []


async def test_a_write_is_asked_for_edited_and_approved_over_signed_http(office, lab):
    slack = office.chat
    slack.deliver_to(f"{office.app.url}/slack/events")  # So that the restart waits for no socket.
    await office.restart(slack=only_chat(slack)["slack"] | {"app_token": None, "signing_secret": slack.signing_secret})
    slack.deliver_to(f"{office.app.url}/slack/events")

    office.model.will_call("set_value", key="a", value="1")
    thread = await office.support.mention("set a to 1")
    await office.support.click(await thread.card(), "Edit")
    await office.support.submit(await office.support.form(), value="22")
    card = await thread.card("22")
    await office.idle()
    await slack.settled()

    secret, slack.delivery.signing_secret = slack.delivery.signing_secret, "another secret"
    with pytest.raises(TimeoutError, match="didn't acknowledge"):
        await office.support.click(card, "Approve")
    await office.idle()
    assert lab.values == {}

    slack.delivery.signing_secret = secret
    await office.support.click(card, "Approve")
    await office.idle()
    assert (lab.values, slack.delivery.sockets) == ({"a": "22"}, [])


async def test_an_edit_that_adds_a_mention_is_answered_once(office):
    thread = await office.staff.say("what is stored?")
    for text in ("what is stored?", "what is stored now?"):
        await office.staff.edit(thread.messages[0], f"<@{office.chat.bot_user}> {text}")
        await office.idle()
    assert len(office.model.requests) == len(thread.bot_messages) == 1


async def test_a_file_shared_in_a_slack_connect_channel_reaches_the_model(office):
    thread = await office.staff.mention("read this", channel="C0VENDORS", files={"note.txt": b"The code is 4711."})
    await office.model.asked()
    await thread.message()
    assert "4711" in prompt(office)


async def test_a_result_is_shown_in_a_group_dm_whose_members_may_all_read_it(office):
    office.model.will_call("get_value", key="a")
    thread = await office.staff.mention("get the value of a", channel=office.chat.group_dm)
    await thread.trace("get_value")
    assert office.staff.dms.messages == []


async def test_an_answer_in_a_dm_whose_reply_was_lost_is_found_and_not_sent_again(office):
    office.chat.faults.lose_reply("chat.postMessage")
    dms = await office.staff.dm("hello")
    await office.chat.call("conversations.history")
    await office.idle()
    assert len(dms.bot_messages) == 1
