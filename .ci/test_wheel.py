"""Run by .ci/run in a project that `reach init` wrote, against the installed wheel."""

import sys
from importlib.metadata import files
from pathlib import Path

import agent_reach.bot


def test_the_wheel_holds_every_file():
    installed = {file.as_posix().removeprefix("agent_reach/") for file in files("agent-reach-bot")}
    assert Path(agent_reach.bot.__file__).is_relative_to(sys.prefix)
    assert set(Path("shipped.txt").read_text().split()) - installed == set()


async def test_the_main_job_runs(office):
    office.model.will_call("update_order_status", order_id="SO20240101001", status="shipped")
    office.model.will_say("It is marked as shipped.")
    thread = await office.manager.mention("Mark SO20240101001 as shipped")
    await office.manager.click(await thread.card("pending → shipped"), "Approve")

    await thread.card("Done and verified")
    assert (await thread.answer()).markdown == "It is marked as shipped."
