"""`kill -9`, SIGTERM and a full disk, on real `reach run` processes."""

import resource
import signal

import pytest

from tests.durability.sights import answers, approve

pytestmark = pytest.mark.only("slack", "postgres")


async def test_an_acknowledged_message_is_answered_once_and_in_order(fleet):
    replica = await fleet.start()
    fleet.slack.faults.stall("users.info")  # The turn can't begin.
    thread = await fleet.slack.staff.mention("first")
    await fleet.slack.staff.reply(thread, "second", mention=True)
    await fleet.slack.call("users.info")
    await replica.kill()
    assert fleet.model.requests == []

    fleet.model.will_say("One.")
    fleet.model.will_say("Two.")
    await fleet.start()
    await thread.answer("Two.")
    assert answers(thread) == ["One.", "Two."]
    assert "first" in fleet.model.requests[0]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("tool", "receipt", "requests"),
    [("pay", "Outcome unknown", 1), ("book", "Done and verified", 1), ("post", "Done, not checked", 2)],
)
async def test_a_write_that_is_cut_short_happens_once(fleet, ask_to, tool, receipt, requests):
    replica = await fleet.start()
    fleet.bank.hold()
    thread = await ask_to(tool)
    await approve(fleet, thread)
    await fleet.bank.asked()
    await replica.kill()

    await fleet.start()
    await thread.message(receipt)
    await thread.answer()
    assert fleet.bank.effects == ["r1"]
    assert fleet.bank.requests == fleet.bank.requests[:1] * requests


async def test_a_post_that_was_never_recorded_is_found(fleet):
    replica = await fleet.start()
    fleet.slack.faults.stall("chat.postMessage")
    thread = await fleet.slack.staff.mention("hello")
    await thread.answer()
    await replica.kill()

    await fleet.start()
    fleet.model.will_say("Again.")
    await fleet.slack.staff.reply(thread, "and again")
    await thread.answer("Again.")
    assert answers(thread) == ["Done.", "Again."]


async def test_a_waiting_card_still_works(fleet, ask_to):
    replica = await fleet.start()
    thread = await ask_to("book")
    await replica.kill()

    await fleet.start()
    await approve(fleet, thread)
    await thread.answer()
    assert fleet.bank.effects == ["r1"]
    assert thread.text.count("Requested by") == 1


async def test_sigterm_lets_a_write_and_its_answer_finish(fleet, ask_to):
    replica = await fleet.start()
    release = fleet.bank.hold()
    thread = await ask_to("pay")
    await approve(fleet, thread)
    await fleet.bank.asked()
    replica.send(signal.SIGTERM)
    await fleet.slack.workspace.stage.until("link", lambda: not fleet.slack.delivery.connected or None, str)
    release.set()
    assert await replica.exit_code() == 0
    assert "Done, not checked" in thread.text
    assert answers(thread) == ["Done."]


@pytest.mark.only("slack")
async def test_a_full_disk_loses_nothing_that_was_acknowledged(fleet):
    slack = fleet.slack
    replica = await fleet.start({resource.RLIMIT_FSIZE: 600_000})
    slack.workspace.stage.timeout, acknowledged = 0.5, []
    with pytest.raises(TimeoutError):
        for person in [slack.staff, slack.support, slack.manager] * 25:  # Each stays under the limit for a minute.
            acknowledged.append(await person.mention("hello"))
    slack.workspace.stage.timeout = 10
    await replica.kill()
    assert acknowledged
    await slack.delivery.close()  # Slack gives up on the rest, so what is answered now was stored.

    await fleet.start()
    for thread in acknowledged:
        await thread.answer()
    assert [answers(thread) for thread in acknowledged] == [["Done."]] * len(acknowledged)


@pytest.mark.only("slack")
async def test_a_second_process_on_sqlite_is_refused(fleet):
    await fleet.start()
    assert await (await fleet.launch()).exit_code() == 1
    assert "Another process is serving" in fleet.log.read_text()
    assert "Traceback" not in fleet.log.read_text()
    assert (await (await fleet.slack.staff.mention("hello")).answer()).markdown == "Done."
