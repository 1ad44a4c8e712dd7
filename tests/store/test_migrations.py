from pathlib import Path

import procrastinate
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from agent_reach.bot.store import migrations
from agent_reach.bot.store.tables import Row
from tests.store import snapshot

REVISIONS = [each.revision for each in ScriptDirectory(migrations.__path__[0]).walk_revisions()]

pytestmark = pytest.mark.only("slack", "postgres")


@pytest.fixture
def database(setting, tmp_path, request):
    if setting == "postgres":
        return request.getfixturevalue("postgres").new_database(migrated=False)
    return f"sqlite:///{tmp_path}/reach.db"


def test_every_revision_has_a_snapshot():
    assert sorted(path.stem for path in snapshot.FOLDER.iterdir()) == sorted(REVISIONS), snapshot.__doc__


def test_procrastinate_has_no_migration_that_ours_lack():
    """When this fails, apply the newer files in a migration of ours, for the databases that were made before."""
    files = Path(procrastinate.__file__).with_name("sql").glob("migrations/*.sql")
    assert max(path.name for path in files).startswith("03.04.00_50")


@pytest.mark.parametrize("revision", REVISIONS)
async def test_a_waiting_approval_still_works_after_the_upgrade(database, open_scene, lab, clock, revision):
    before = snapshot.load(database, revision)
    clock.move_to(before["at"] + 60)
    office = await open_scene(snapshot.CONFIG)
    workspace, root = office.chat.workspace, before["messages"][0]["ts"]
    channel = workspace.channels[before["channel"]]
    for message in before["messages"]:
        workspace.store(channel, message)
    channel.replies[root] = [message["ts"] for message in before["messages"][1:]]

    thread = workspace.thread(channel.id, root)
    await office.support.click(await thread.card(), "Approve")
    await thread.card("Done and verified")
    await thread.answer()
    assert lab.values == {"colour": "青"}
    assert "make the colour 青" in str(office.model.requests[0]["messages"])
    assert len(await office.audit(outcome="ask")) == 1


async def test_the_migrations_make_the_tables_that_the_code_declares(store):
    def ours(name, kind, parents):
        return kind != "table" or not name.startswith(("procrastinate_", "reach_schema"))

    def differences(work):
        return compare_metadata(MigrationContext.configure(work.connection, opts={"include_name": ours}), Row.metadata)

    assert await store.database.run(differences) == []
