import time

import pytest

from agent_reach.bot.chat.pacing import Limit, Pacer
from agent_reach.bot.chat.platform import TryLater, Urgency


async def test_an_urgent_request_waits_for_the_first_free_slot():
    pacer, started = Pacer(), time.time()
    for _ in range(5):
        await pacer.take("post", Limit(2, 0.03), Urgency.NOW)
    assert time.time() - started >= 0.055


async def test_slots_come_back_and_promises_lapse(time_machine):
    time_machine.move_to(0, tick=False)
    pacer, limit = Pacer(), Limit(2, 60)
    await pacer.take("stop", limit, Urgency.LATER)
    pacer.promise("stop", limit, "a stream")
    with pytest.raises(TryLater) as caught:
        await pacer.take("stop", limit, Urgency.LATER)
    assert caught.value.seconds == 60
    for seconds, spare in ((60, 1), (300, 2)):
        time_machine.shift(seconds)
        assert pacer.spare("stop", limit, Urgency.NOW) == spare


async def test_an_unpaced_client_still_obeys_a_hold():
    pacer, limit = Pacer(paced=False), Limit(1, 60)
    for _ in range(3):
        await pacer.take("post", limit, Urgency.OPTIONAL)
    pacer.hold("post", 30)
    with pytest.raises(TryLater):
        await pacer.take("post", limit, Urgency.OPTIONAL)
