import json
import re
from pathlib import Path

import pytest

from agent_reach.bot.chat.feishu.diagnosis import PERMISSIONS
from tests.fakes.feishu.tenant import EVENTS

GUIDE = Path(__file__).parents[2] / "docs" / "feishu.md"


async def test_an_app_set_up_by_the_guide_has_no_problem(feishu, make):
    guide = GUIDE.read_text(encoding="utf-8")
    feishu.tenant.scopes = set(json.loads(re.search(r"```json\n(.*?)```", guide, re.S)[1])["scopes"]["tenant"])
    feishu.tenant.subscriptions = {event for event in EVENTS if f"`{event}`" in guide}
    feishu.add_department("finance")
    assert await make().diagnose(["group:S0SUPPORT", "department:finance"]) == []
    assert (feishu.tenant.scopes, feishu.tenant.subscriptions) == (set(PERMISSIONS), EVENTS)


async def test_each_missing_permission_is_named(feishu, make):
    platform = make()
    for permission in PERMISSIONS:
        feishu.tenant.scopes = set(PERMISSIONS) - {permission}
        [problem] = await platform.diagnose(["group:S0SUPPORT"])
        assert permission in problem


@pytest.mark.parametrize(("event", "told"), [("card.action.trigger", "200340"), ("im.message.receive_v1", "Events")])
async def test_a_missing_subscription_is_named(feishu, make, event, told):
    feishu.tenant.subscriptions.remove(event)
    [problem] = await make().diagnose([])
    assert event in problem
    assert told in problem


async def test_clicks_that_go_the_other_way(feishu, make):
    [problem] = await make(**feishu.webhook_settings).diagnose([])
    assert "/feishu/events" in problem


async def test_wrong_credentials(make):
    [problem] = await make(app_secret="hunter2").diagnose([])
    assert "feishu.app_secret" in problem
    assert "hunter2" not in problem


async def test_an_outage_is_not_blamed_on_the_credentials(feishu, make):
    feishu.faults.server_error("token")
    [problem] = await make().diagnose([])
    assert "network" in problem


async def test_a_partial_directory_and_unknown_ids(feishu, make):
    feishu.add_person("U0HID", "Hid", hidden=True)
    partial, department, group = await make().diagnose(["group:S0SUPORT", "department:finanse"])
    assert "all members" in partial
    assert "department:finanse" in department
    assert "group:S0SUPORT" in group


async def test_other_apps_posts_need_a_permission_of_their_own(feishu, make):
    assert await make().diagnose([], app_posts=True) == []
    feishu.tenant.scopes = set(PERMISSIONS)
    [problem] = await make().diagnose([], app_posts=True)
    assert "im:message.group_msg.include_bot:read" in problem


async def test_larks_name_for_a_permission_counts(feishu, make):
    feishu.tenant.scopes ^= {"im:message.group_msg", "im:message.group_msg:readonly"}
    assert await make().diagnose([]) == []
