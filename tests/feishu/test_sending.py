import asyncio
import time

import pytest
import time_machine

from agent_reach.bot.chat.platform import InDoubt, Refused, TryLater
from agent_reach.bot.chat.views import Answer, Card, Draft, Text, notice


@pytest.fixture
def platform(make):
    return make()


@pytest.fixture
def page(platform):
    return platform.pages(notice("Hello"))[0]


def draft(platform, markdown):
    [page] = platform.pages(Draft(markdown=markdown, reader="U0STAFF"))
    return page


async def test_a_draft_grows_and_ends_as_any_view_across_restarts_and_hours(feishu, make, platform, shop):
    id = await platform.post(shop, draft(platform, "The order"), "k")
    await make().update(shop, id, draft(platform, "The order has [shipped](https://exa"), "k")
    [growing] = feishu.channel().messages
    assert (growing.markdown, growing.streaming) == ("The order has", True)

    await make().update(shop, id, draft(platform, "很长。\n\n" * 20_000), "k")
    with time_machine.travel(time.time() + 3 * 3600):
        await platform.update(shop, id, platform.pages(Card(title="Refund", parts=(Text(text="$5"),)))[0], "k")
    assert [(message.text, message.streaming) for message in feishu.channel().messages] == [("Refund\n$5", False)]


async def test_deleting_twice_is_fine(feishu, platform, shop):
    id = await platform.post(shop, draft(platform, ""), "k")
    await platform.delete(shop, id)
    await platform.delete(shop, id)
    assert feishu.channel().messages == []


@pytest.mark.parametrize("fault", ["lose_reply", "lose_request", "server_error"])
async def test_a_send_in_doubt_is_repeated_into_one_message_with_the_latest_words(feishu, make, platform, shop, fault):
    getattr(feishu.faults, fault)("message.send")
    began, key = time.time(), "a key that is longer than a uuid may be, " * 2
    with pytest.raises(InDoubt):
        await platform.post(shop, draft(platform, "It has"), key)
    assert len(feishu.calls_to("message.send")) == 1

    restarted = make()
    assert await restarted.find(shop, key, began) is None
    id = await restarted.post(shop, restarted.pages(Answer(markdown="It has shipped."))[0], key)
    assert [(message.id, message.text) for message in feishu.channel().messages] == [(id, "It has shipped.")]


async def test_after_an_hour_a_repeat_is_not_called_safe(platform, shop):
    with pytest.raises(Refused, match="one hour"):
        await platform.find(shop, "k", time.time() - 3500)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("230020", TryLater),
        ("99991663", TryLater),
        ("230049", InDoubt),
        ("99991403", Refused),
        ("99991672", Refused),
        ("232009", Refused),
        ("230099", Refused),
    ],
)
async def test_each_error_is_named_and_nothing_is_repeated(feishu, platform, shop, page, code, error):
    feishu.faults.error("message.send", code)
    with pytest.raises(error, match=code):
        await platform.post(shop, page, "k")
    assert len(feishu.calls_to("message.send")) == 1


async def test_a_rate_limit_is_waited_out_for_as_long_as_feishu_asks(feishu, platform, shop, page):
    feishu.faults.throttle("message.send", retry_after=7)
    with pytest.raises(TryLater) as error:
        await platform.post(shop, page, "k")
    assert error.value.seconds == 7
    with pytest.raises(TryLater):
        await platform.post(shop, draft(platform, "Hi"), "k2")
    assert len(feishu.calls_to("message.send")) == 1


async def test_a_revoked_token_is_replaced(feishu, platform, shop, page):
    await platform.post(shop, page, "first")
    feishu.api.tokens.clear()
    with pytest.raises(TryLater):
        await platform.post(shop, page, "second")
    await platform.post(shop, page, "second")
    assert len(feishu.channel().messages) == 2


async def test_a_failure_before_the_message_leaves_is_no_doubt(feishu, platform, shop, page):
    feishu.faults.lose_reply("token")
    with pytest.raises(TryLater):
        await platform.post(shop, page, "k")
    await platform.post(shop, page, "k")
    await feishu.__aexit__()
    with pytest.raises(TryLater, match="can't reach"):
        await platform.directory.person("U0STAFF")


async def test_answers_keep_to_a_groups_limit_and_drafts_give_way(feishu, make, shop, page):
    feishu.api.rate_limits = True
    paced = make(paced=True)
    await asyncio.gather(*(paced.post(shop, page, f"k{n}") for n in range(4)))
    with pytest.raises(TryLater):
        await paced.post(shop, draft(paced, "Hi"), "draft")
    await asyncio.gather(*(paced.post(shop, page, f"k{n}") for n in range(4, 7)))
    assert [call.error for call in feishu.calls_to("message.send")] == [None] * 7


async def test_a_group_without_topics_gets_a_plain_reply(feishu, platform, shop, page):
    feishu.tenant.chats["C0SHOP"].allows_topics = False
    first = await platform.post(shop, page, "first")
    await platform.post(shop.under(first), page, "second")
    assert [(message.thread, message.topic) for message in feishu.channel().messages] == [(None, None), (first, None)]


async def test_images_are_shown_and_other_files_attached(feishu, platform, shop):
    await platform.upload(shop, "Chart.PNG", b"\x89PNG")
    await platform.upload(shop, '订单 "1".csv', b"a,b")
    image, file = feishu.channel().messages
    assert (image.kind, list(feishu.files_of(image).values())) == ("image", [b"\x89PNG"])
    assert (file.kind, feishu.files_of(file)) == ("file", {'订单 "1".csv': b"a,b"})
    with pytest.raises(Refused, match="0 bytes"):
        await platform.upload(shop, "empty.csv", b"")
