"""Scenes: your tools and rules in the real bot, with a stand-in Slack and a model that follows a script.

Run them with pytest, installed beside Agent-Reach.
"""

from agent_reach.bot.testing.office import Office


async def test_staff_can_look_up_stock(office: Office) -> None:
    office.model.will_call("get_stock", sku="SKU-10086")
    await office.staff.mention("How many SKU-10086 are in stock?")

    [result] = await office.results()
    assert result["data"]["in_stock"] == 86


async def test_only_scratch_tables_may_be_cleared(office: Office) -> None:
    office.model.will_call("clear_table", table="orders")
    await office.manager.mention("Clear the orders table")

    [result] = await office.results()
    assert "Only scratch tables" in result["human_message"]


async def test_a_mass_email_waits_for_managers(office: Office) -> None:
    office.model.will_call("send_email", to=[f"person{n}@example.com" for n in range(60)], subject="Hello")
    thread = await office.support.mention("Email everyone")
    await office.support.click(await thread.card(), "Approve")

    await office.manager.dms.card(button="Approve")
    assert await office.audit(kind="call", outcome="started") == []
