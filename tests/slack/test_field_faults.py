"""Faults that other chat agents are known for, and that no other scene plays through."""

import pytest

from agent_reach.bot.testing.model import delta


@pytest.mark.only("slack", "feishu")
async def test_an_answered_event_that_comes_again_after_a_restart_is_not_answered_again(office, setting):
    chat = office.chat
    thread = await office.staff.mention("hello")
    await thread.answer()
    await office.idle()
    await office.restart()
    asked = thread.messages[0]
    if setting == "slack":
        acks = chat.workspace.emit(asked.data | {"type": "app_mention", "channel": asked.channel})
    else:
        acks = chat.tenant.announce(asked)
    await office.idle()
    assert acks[0].result() is not None
    assert len(office.model.requests) == len(thread.bot_messages) == 1


@pytest.mark.only("slack")
@pytest.mark.parametrize("id", ["", "call_0"])
async def test_a_providers_empty_or_repeated_call_ids_never_reach_a_later_request(office, id):
    for key in "ab":
        function = {"name": "lab__get_value", "arguments": f'{{"key": "{key}"}}'}
        office.model.will_send([delta(tool_calls=[{"index": 0, "id": id, "function": function}]), delta("tool_calls")])
    await (await office.staff.mention("get the values of a and b")).answer()
    ids = {message["tool_call_id"] for message in office.model.requests[-1]["messages"] if message["role"] == "tool"}
    assert len(ids - {id}) == len(await office.results()) == 2


@pytest.mark.only("slack")
async def test_reasoning_is_sent_back_even_after_an_approval_and_a_restart(office):
    function = {"name": "lab__set_value", "arguments": '{"key": "a", "value": "1"}'}
    signature = {"google": {"thought_signature": "abc"}}
    call = {"index": 0, "id": "1", "function": function, "extra_content": signature}
    office.model.will_send([delta(reasoning_content="They want it set."), delta(tool_calls=[call]), delta("stop")])
    thread = await office.support.mention("set a to 1")
    card = await thread.card()
    await office.idle()
    await office.restart()
    await office.support.click(card, "Approve")
    request = await office.model.asked(2)
    [step] = [message for message in request["messages"] if message.get("tool_calls")]
    assert (step["reasoning_content"], step["tool_calls"][0]["extra_content"]) == ("They want it set.", signature)


@pytest.mark.only("slack", "feishu")
async def test_lists_a_table_and_chinese_bold_arrive_as_markdown(office):
    written = "**库存：**很少\n\n1. one\n   - two\n\n| 商品 | Stock |\n|---|--:|\n| SKU-1 | **3** |"
    office.model.will_say(written)
    answer = await (await office.staff.mention("stock?")).answer()
    assert answer.markdown == written
