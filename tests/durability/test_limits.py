"""Past a limit, the refusal is clear, and a process with little memory to spare lives on."""

import json
import resource

import pytest

SPARE_MEMORY = 200 * 2**20

pytestmark = pytest.mark.only("slack")


async def test_what_is_too_large_is_refused_under_a_cap_on_memory(fleet):
    replica = await fleet.start()
    staff, model = fleet.slack.staff, fleet.model
    await (await staff.mention("hello")).answer()  # Whatever is loaded on first use counts as in use.
    cap = replica.memory() + SPARE_MEMORY
    resource.prlimit(replica.pid, resource.RLIMIT_DATA, (cap, cap))

    async def told(thread):
        await thread.answer()
        return json.dumps(model.requests[-1]["messages"][1:])

    await (await staff.mention("word " * 100_000)).message("over 40000 characters")
    assert "20 MB" in await told(await staff.mention("read it", files={"big.txt": bytes(300 * 2**20)}))
    for arguments, refusal in [
        ({"ref": "x" * 5_000_000}, "larger than"),
        ("[" * 50_000 + "]" * 50_000, "bad_arguments"),
    ]:
        model.will_call_many(("pay", arguments))
        assert refusal in await told(await staff.mention("pay it"))
    model.will_call("list_entries", ref="r1", count=1_000_000)
    assert "too_large" in await told(await staff.mention("list them"))
    assert fleet.bank.requests == []
    assert "MemoryError" not in fleet.log.read_text()
