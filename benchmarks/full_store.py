"""What a turn and an idle bot cost as the store fills.

python -m benchmarks.full_store sqlite|postgres [--rows 1000000] [--approvals 10000]
"""

import argparse
import asyncio
import resource
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from sqlalchemy import text

from agent_reach.bot.testing.office import Office, open_office
from tests.fakes.postgres import postgres_server

TURNS, IDLE_SECONDS = 30, 16
CONFIG = """
sources: {lab: {python: tests.fakes.lab}}
roles: {staff: {members: [member], scopes: ["*"]}}
limits: {turns_per_minute: 1000}
"""
_NUMBERS = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :count)"
_FAR = 4_000_000_000

# One old row in ten is the measured person's, since their own history is what a look-up could wade through.
_USER = "CASE WHEN n % 10 = 0 THEN 'U0STAFF' ELSE 'U' || n END"
HISTORY = {
    "sessions (id, version, updated_at, body)": "'old' || n, 1, :now, '{}'",
    "inbox (key, session_id, created_at)": "'old' || n, 'old' || n, :now",
    "outbox (key, session_id, user_id, version, pending, claims, settled, drafted, deleted, rests_until, created_at, "
    "body)": "'old' || n, 'old' || n, '', 1, false, 1, 1, false, 0, 0, :now, '{}'",
    "calls (id, session_id, trace_id, user_id, message, writes, is_open, awaits, created_at, body)": (
        f"'old' || n, 'old' || n, 'old' || n, {_USER}, 'old' || n, false, false, '', :now, '{{}}'"
    ),
    "timers (key, session_id, due_at, body)": f"'old' || n, 'old' || n, {_FAR} + n, '{{}}'",
    "blobs (id, session_id, name, created_at, content)": "'old' || n, 'old' || n, '', :now, ''",
    "spending (user_id, day, tokens)": "'U' || n, 99999, 1",
    "audit (seq, at, trace_id, kind, user_id, tool, outcome, detail, hash)": (
        f"1000000 + n, :now, 'old' || n, 'turn', {_USER}, '', '', '{{}}', ''"
    ),
}
APPROVALS = {
    "sessions (id, version, updated_at, body)": "'slack:waiting:' || n, 1, :now, '{}'",
    "calls (id, session_id, trace_id, user_id, message, writes, is_open, awaits, created_at, body)": (
        "'waiting' || n, 'slack:waiting:' || n, 'waiting' || n, 'U' || n, 'waiting' || n, true, true, "
        "'<user:U' || n || '>', :now, (SELECT body FROM calls WHERE id LIKE 'call%' LIMIT 1)"
    ),
    "timers (key, session_id, due_at, body)": f"'waiting' || n, 'slack:waiting:' || n, {_FAR} + n, '{{}}'",
}


async def fill(office: Office, tables: dict[str, str], count: int) -> None:
    with office.app.bot.store.database.engine.begin() as connection:
        for table, values in tables.items():
            statement = text(f"{_NUMBERS} INSERT INTO {table} SELECT {values} FROM numbers")
            await asyncio.to_thread(connection.execute, statement, {"count": count, "now": time.time()})
        if connection.dialect.name == "postgresql":  # As autovacuum soon would.
            await asyncio.to_thread(connection.execute, text("ANALYZE"))


async def approved_write(office: Office, key: str) -> None:
    office.model.will_call("set_value", key=key, value="1")
    thread = await office.staff.mention("set it")
    await office.staff.click(await thread.card(), "Approve")
    await thread.answer()
    await office.idle()


async def measure(office: Office, label: str) -> None:
    turns, cpu, homes = [], [], []
    for n in range(TURNS):
        began, used = time.perf_counter(), time.process_time()
        await approved_write(office, f"{label} {n}")
        turns.append(time.perf_counter() - began)
        cpu.append(time.process_time() - used)
        began = time.perf_counter()
        await office.staff.open_home()
        homes.append(time.perf_counter() - began)
    began = time.process_time()
    await asyncio.sleep(IDLE_SECONDS)
    idle = (time.process_time() - began) / IDLE_SECONDS
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{label:>22}: turn {min(turns) * 1000:5.1f} ms and {median(cpu) * 1000:4.1f} ms of CPU, "
        f"home {min(homes) * 1000:4.1f} ms, idle CPU {idle:.2%}, peak memory {memory:.0f} MB",
        flush=True,
    )


async def run(folder: Path, database: str, rows: int, approvals: int) -> None:
    (folder / "reach.yml").write_text(CONFIG)
    async with open_office(folder / "reach.yml", database) as office:
        await measure(office, "empty")
        await fill(office, APPROVALS, approvals)
        await measure(office, f"{approvals} approvals")
        await fill(office, HISTORY, rows)
        await measure(office, f"and {rows} rows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgres"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--approvals", type=int, default=10_000)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        on_postgres = options.database == "postgres"
        url = stack.enter_context(postgres_server()).new_database() if on_postgres else f"sqlite:///{folder}/reach.db"
        asyncio.run(run(folder, url, options.rows, options.approvals))


if __name__ == "__main__":
    main()
