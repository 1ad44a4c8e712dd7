import json
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from pydantic import ValidationError

from agent_reach.bot.chat.feishu.settings import FeishuSettings
from agent_reach.bot.chat.views import Button, Buttons, Card

PATH = "/feishu/events"


@pytest.fixture
def platform(feishu, make):
    return make(**feishu.webhook_settings)


@pytest.fixture
async def client(feishu, platform, listener):
    await platform.start(listener, server := web.Application())
    async with TestClient(TestServer(server)) as client:
        feishu.deliver_to(str(client.make_url(PATH)))
        yield client


@pytest.fixture
def recall(feishu):
    return feishu.delivery.envelope("im.message.recalled_v1", {"message_id": "om_1", "chat_id": "C0SHOP"})


async def status(client, body, headers):
    return (await client.post(PATH, data=body, headers=headers)).status


async def test_messages_and_clicks_arrive(feishu, platform, client, listener, show):
    await feishu.staff.mention("你好")
    [card] = await show(Card(parts=(Buttons(buttons=(Button(label="Undo", action="undo", target="c1"),)),)))
    await feishu.staff.click(card, "Undo")
    assert (listener.events[0].text, listener.events[1].action) == ("你好", "undo")
    assert platform.ready
    assert not feishu.delivery.sockets


async def test_the_address_check_is_answered_only_with_the_right_token(feishu, client):
    check = {"type": "url_verification", "challenge": "c", "token": feishu.delivery.verification_token}
    response = await client.post(PATH, data=feishu.delivery.seal(check)[0])
    assert await response.json() == {"challenge": "c"}
    assert await status(client, feishu.delivery.seal(check | {"token": "other"})[0], {}) == 401


async def test_requests_that_are_not_feishus_own_are_refused_alike(feishu, client, listener, recall):
    seal = feishu.delivery.seal
    body, headers = seal(recall)
    refused = [
        (body, {}),
        (body, headers | {"X-Lark-Signature": "0" * 64}),
        (body, headers | {"X-Lark-Signature": "é"}),
        (seal(recall)[0], headers),
        seal(recall, stamp=int(time.time()) - 301),
        seal(recall, stamp=int(time.time()) + 310),
        seal(recall | {"header": recall["header"] | {"token": "other"}}),
        (json.dumps(recall), headers),
        *((junk, headers) for junk in (b"", b"[]", b'{"encrypt": 1}', b'{"encrypt": "AAAA"}', b"\xff", b"[" * 10**5)),
    ]
    assert {await status(client, *request) for request in refused} == {401}
    assert listener.events == []
    assert await status(client, body, headers) == 200


async def test_a_stamp_in_words_is_judged_by_the_signed_body(feishu, client, recall):
    stamp = "2027-01-02 09:00:00.1 +0800 CST"
    assert await status(client, *feishu.delivery.seal(recall, stamp=stamp)) == 200
    recall["header"]["create_time"] = str(int(time.time() - 400) * 1000)
    assert await status(client, *feishu.delivery.seal(recall, stamp=stamp)) == 401


async def test_nothing_is_acknowledged_that_was_not_stored(feishu, platform, client, listener, recall):
    listener.failures = 1
    assert await status(client, *feishu.delivery.seal(recall)) == 500
    await platform.stop_listening()
    assert await status(client, *feishu.delivery.seal(recall)) == 503
    assert listener.events == []


@pytest.mark.parametrize("only", ["verification_token", "encrypt_key"])
def test_a_webhook_needs_both_secrets(only):
    with pytest.raises(ValidationError, match="needs both") as error:
        FeishuSettings(app_id="cli_a", app_secret="hunter2", **{only: "hunter3"})
    assert "hunter" not in str(error.value)
