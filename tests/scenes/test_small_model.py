"""The few tools that an embedded model is shown."""

import re

import pytest

from tests.fakes.engine import calling, writing

pytestmark = pytest.mark.only("slack")


@pytest.fixture
async def office(shop, engine, tmp_path):
    await shop.restart(model={"embedded": str(tmp_path)})
    return shop


def shown(request):
    return re.findall(r'"name":"\w+?__(\w+)"', request["messages"][0]["content"])


async def test_it_is_shown_the_tools_that_fit_and_a_way_to_find_others(office, engine):
    engine.streams = [calling("shop__get_purchase_advice", sku="SKU-10086"), writing("Buy 54.")]
    thread = await office.support.mention("Should we restock SKU-10086?")
    assert "Buy 54." in (await thread.answer()).text
    assert shown(engine.requests[0]) == ["get_purchase_advice", "get_stock", "find_tools"]


@pytest.mark.parametrize("ask", ["Has anything been refunded on SO20240101003?", "SO20240101003 退过款没有"])
async def test_a_question_about_a_write_is_shown_a_read_first(office, engine, ask):
    engine.streams = [writing("No.")]
    await (await office.support.mention(ask)).answer()
    assert shown(engine.requests[0])[0] == "get_order"


async def test_a_reply_that_only_gives_the_missing_id_keeps_the_tool(office, engine):
    engine.streams = [writing("Which order?"), writing("How much?")]
    thread = await office.support.mention("I need to give a refund")
    await thread.answer()
    await office.support.reply(thread, "the one we emailed about")
    await thread.message("How much?")
    assert {"refund_order", "send_email"} <= set(shown(engine.requests[1]))
