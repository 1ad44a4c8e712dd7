import pytest

from tests.fakes.fleet import open_fleet


@pytest.fixture
async def fleet(database, tmp_path):
    async with open_fleet(tmp_path, database) as fleet:
        yield fleet
    assert (fleet.slack.violations, fleet.model.refused) == ([], [])


@pytest.fixture
def ask_to(fleet):
    """Has a write proposed, and returns its thread once the card is there."""

    async def ask(tool):
        fleet.model.will_call(tool, ref="r1")
        thread = await fleet.slack.staff.mention(f"{tool} r1")
        await thread.card()
        return thread

    return ask
