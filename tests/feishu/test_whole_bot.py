"""What only Feishu has, through the whole bot, and both platforms in one process."""

import json

import pytest

from agent_reach.bot.operations.checking import check
from agent_reach.bot.testing.office import installed_slack, only_chat

pytestmark = pytest.mark.only("feishu")
NEEDS_A_MANAGER = [{"tool": "lab.pay_invoice", "approval": {"by": "managers"}}]


async def test_a_click_on_home_changes_that_card_and_only_asking_brings_another(open_lab, lab):
    office = await open_lab(model=None)
    person = office.support
    await (await person.dm("run pay_invoice invoice=INV-7")).card()
    home = await person.open_home()
    await office.restart()
    await person.click(home, "Approve")
    assert (await person.home("Nothing is waiting for you.")).id == home.id
    assert lab.count("pay_invoice") == 1

    await (await person.dm("home")).message("home page")
    assert sum("Run a tool" in message.text for message in person.dms.messages) == 2


async def test_each_person_is_answered_in_the_language_of_their_client(open_lab):
    office = await open_lab(model=None)
    await office.chat.change(office.support, locale="zh-CN")
    card = await (await office.support.mention("run set_value key=a value=1")).card()
    assert card.buttons == ["批准", "拒绝", "编辑"]
    await office.staff.click(card, "批准")
    assert "Only Support" in (await office.staff.whisper()).text

    office.chat.tenant.users[office.support.id].locale = "en-US"
    await (await office.support.dm("whoami")).message("Time zone")


async def test_one_process_serves_both_and_an_admin_in_slack_cannot_approve_a_card_in_feishu(open_lab, lab):
    office = await open_lab(model=None, rules=NEEDS_A_MANAGER)
    async with installed_slack() as slack:
        boss = slack.add_person("U0BOSS", "Boss", "admin")
        await office.restart(slack=only_chat(slack)["slack"])
        await slack.connected()
        await office.support.click(await (await office.support.dm("run pay_invoice invoice=INV-7")).card(), "Approve")
        copy = await office.manager.dms.card("INV-7")
        assert "Nothing is waiting for you." in (await boss.open_home()).text

        # Slack shows no such button, so the one on a card of their own is given the other call's id.
        own = await (await boss.dm("run set_value key=a value=1")).card()
        pressed = copy.tagged("button")[0]["behaviors"][0]["value"]
        own.controls[0].action["value"] = f"{pressed.get('revision', 0)}:{pressed['target']}"
        await boss.click(own, "Approve")
        await office.idle()
        assert (lab.count("pay_invoice"), lab.values) == (0, {})

        await office.manager.click(copy, "Approve")
        await office.idle()
        assert lab.count("pay_invoice") == 1
        assert "INV-7" not in boss.dms.text
        await office.stop()


async def test_reach_check_names_each_thing_that_the_app_lacks(feishu, tmp_path, setting):
    async def errors():
        return [finding.text for finding in (await check(path))["feishu"] if finding.level == "error"]

    path = tmp_path / "reach.yml"
    roles = {"support": {"members": ["group:S0SUPPORT", "department:finance"]}}
    path.write_text(json.dumps({"feishu": feishu.settings, "roles": roles}), encoding="utf-8")
    feishu.add_department("finance")
    assert await errors() == []

    feishu.tenant.scopes.remove("im:resource")
    feishu.tenant.subscriptions.remove("card.action.trigger")
    del feishu.tenant.departments["finance"]
    permission, callback, department = await errors()
    assert "im:resource" in permission and "200340" in callback and "department:finance" in department
