import stat
import sys

import pytest
from sqlalchemy import text

from agent_reach.bot.store.engine import open_engine
from agent_reach.bot.store.schema import StoreError
from agent_reach.bot.store.store import open_store
from agent_reach.tools.extras import MissingExtra


async def opened(url):
    async with open_store(url) as store:
        await store.ping()


@pytest.mark.parametrize(
    ("url", "why"),
    [
        ("sqlite:///:memory:", "in memory"),
        ("sqlite://", "in memory"),
        ("sqlite:///file::memory:", "in memory"),
        ("sqlite:///file:x?mode=memory&uri=true", "no options"),
        ("sqlite://reach.db/x", "three slashes"),
        ("mysql://user:hunter2@/x", "can't be mysql"),
        ("postgresql://user:hunter2@host:port/x", "not a URL"),
        ("reach.db", "not a URL"),
    ],
)
async def test_an_odd_url_is_refused(url, why):
    with pytest.raises(StoreError, match=why) as refusal:
        await opened(url)
    assert "hunter2" not in str(refusal.value)


async def test_what_is_no_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("Dear diary. " * 100)
    for path in (tmp_path / "notes.txt", tmp_path / "notes.txt" / "reach.db"):
        with pytest.raises(StoreError, match=r"notes\.txt.* can't be opened"):
            await opened(f"sqlite:///{path}")
    assert (tmp_path / "notes.txt").read_text() == "Dear diary. " * 100


async def test_only_its_owner_can_read_the_database_and_its_log(tmp_path):
    async with open_store(f"sqlite:///{tmp_path}/new folder/reach.db"):
        files = [tmp_path / "new folder" / name for name in ("reach.db", "reach.db-wal")]
        assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600, 0o600]


async def test_a_link_to_a_database_in_use_is_refused_too(tmp_path):
    (tmp_path / "link.db").symlink_to(tmp_path / "reach.db")
    async with open_store(f"sqlite:///{tmp_path}/reach.db"):
        with pytest.raises(StoreError, match="Another process"):
            await opened(f"sqlite:///{tmp_path}/link.db")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "procrastinate", None)
    with pytest.raises(MissingExtra, match=r"install .*\[postgres\]"):
        open_engine("postgresql:///reach")


@pytest.mark.only("slack", "postgres")
async def test_a_database_from_a_newer_release_is_refused(database):
    async with open_store(database) as store:
        await store.database.run(
            lambda work: work.connection.execute(text("UPDATE reach_schema SET version_num = 'x'"))
        )
    with pytest.raises(StoreError, match="newer release"):
        await opened(database)
