import asyncio
import sqlite3
import sys
import tempfile
import traceback
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from agent_reach.tools.sources.sql import source
from tests.fakes.postgres import postgres_server

DATA = """
    CREATE TABLE teams (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE spend (id INTEGER PRIMARY KEY, team INTEGER REFERENCES teams (id), amount NUMERIC(9, 2), day DATE);
    CREATE TABLE pay (salary INTEGER);
    CREATE VIEW payroll AS SELECT sum(salary) AS total FROM pay;
    INSERT INTO teams VALUES (1, 'Sales'), (2, '研发');
    INSERT INTO spend VALUES (1, 1, 10.5, '2027-01-01'), (2, 1, 4, '2027-01-02'), (3, 2, 7, '2027-01-02');
    INSERT INTO pay VALUES (777), (223);
"""
TABLES = ["teams", "spend", "payroll"]
ENDLESS = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.fixture(scope="module")
def postgres_url():
    with postgres_server() as server:
        url = server.new_database()
        with psycopg.connect(url) as connection:
            connection.execute(DATA)
            connection.execute("CREATE SCHEMA hr; CREATE TABLE hr.teams (salary int); CREATE SEQUENCE counter")
            connection.execute("CREATE VIEW ticket AS SELECT nextval('counter')")
            connection.execute("CREATE FUNCTION peek(text) RETURNS int LANGUAGE sql AS 'SELECT max(salary) FROM pay'")
        yield url


@pytest.fixture
def sqlite_url(tmp_path):
    with closing(sqlite3.connect(tmp_path / "data.db")) as connection:
        connection.executescript(DATA)
    return "sqlite:///data.db"


@pytest.fixture(params=["sqlite_url", pytest.param("postgres_url", marks=pytest.mark.postgres)])
def url(request):
    return request.getfixturevalue(request.param)


async def ask(bench, sql):
    return await bench.call("query_tables", sql=sql)


async def assert_answers(bench, answers):
    for sql, rows in answers.items():
        result = await ask(bench, sql)
        assert result.data == rows, (sql, result)


async def assert_refused(bench, statements):
    for sql in statements:
        result = await ask(bench, sql)
        assert result.error_code == "bad_arguments", (sql, result)


async def test_the_model_is_given_the_listed_tables_only(bench, url):
    await bench.open(sql=url, tables=[*TABLES, "stok"])
    tool = bench.tools["query_tables"]
    assert "spend(id INTEGER primary key, team INTEGER references teams(id), amount NUMERIC(9, 2)" in tool.description
    assert "salary" not in tool.description
    assert not tool.writes
    assert "stok" in bench.problems


async def test_selects(bench, url):
    await bench.open(sql=url, tables=TABLES)
    join = "FROM spend s JOIN teams t ON t.id = s.team"
    await assert_answers(
        bench,
        {
            f"SELECT name, sum(amount) AS sum {join} GROUP BY name ORDER BY 2 DESC;": [
                {"name": "Sales", "sum": 14.5},
                {"name": "研发", "sum": 7},
            ],
            f"SELECT s.id, t.id, s.day {join} WHERE s.id = 3": [{"id": 3, "id_2": 2, "day": "2027-01-02"}],
            "select NAME as name from TEAMS where name like 'S%' and name != ':x; --' -- why": [{"name": "Sales"}],
            'WITH a AS (SELECT * FROM "teams"), b AS (SELECT * FROM a) SELECT count(*) AS n FROM b': [{"n": 2}],
            "SELECT id FROM teams UNION SELECT team FROM spend ORDER BY 1": [{"id": 1}, {"id": 2}],
            "SELECT id FROM spend ORDER BY amount": [{"id": 2}, {"id": 3}, {"id": 1}],
            "SELECT total FROM payroll": [{"total": 1000}],
            "SELECT * FROM teams WHERE id = 9": [],
            ENDLESS.format("i") + " LIMIT 1": [{"i": 1}],
        },
    )


async def test_anything_but_one_select_over_the_listed_tables_is_refused(bench, url):
    await bench.open(sql=url, tables=TABLES)
    await assert_refused(
        bench,
        [
            "DELETE FROM teams",
            "SELECT 1; DELETE FROM teams",
            "WITH gone AS (DELETE FROM teams RETURNING id) SELECT * FROM gone",
            "SELECT * INTO copied FROM teams",
            "SELECT * FROM teams FOR UPDATE",
            "PRAGMA table_info(pay)",
            "SELECT * FROM pay",
            "SELECT count(*) FROM PAY",
            "SELECT (SELECT max(salary) FROM pay) FROM teams",
            "SELECT id FROM teams UNION SELECT salary FROM pay",
            "SELECT * FROM pay AS teams",
            "WITH pay AS (SELECT * FROM pay) SELECT * FROM pay",
            "SELECT * FROM (WITH pay AS (SELECT 1) SELECT * FROM pay) a, pay",
            "WITH pay AS (SELECT 1) SELECT * FROM main.pay",
            "SELECT 777 IN pay",
            "SELECT 777 IN main.pay",
            "SELECT 777 IN 'pay'",
            "SELECT * FROM sqlite_master",
            "SELECT * FROM pragma_table_info('pay')",
            'SELECT "nmae" FROM teams',
            "SELECT 'open",
            "",
            "SELECT " + "(" * 5000 + "1" + ")" * 5000,
        ],
    )
    assert len((await ask(bench, "SELECT * FROM teams")).data) == 2


async def test_too_many_rows_is_an_error_rather_than_part_of_the_answer(bench, url):
    await bench.open(sql=url, tables=TABLES, max_rows=2)
    assert "over 2 rows" in (await ask(bench, ENDLESS.format("i"))).human_message
    assert len((await ask(bench, "SELECT * FROM teams")).data) == 2


async def test_a_huge_value_is_refused_by_the_database(bench, url):
    await bench.open(sql=url, tables=TABLES)
    huge = "hex(zeroblob(6000000))" if url.startswith("sqlite") else "repeat('x', 12000000)"
    assert "too big" in (await ask(bench, f"SELECT {huge}")).human_message


async def test_the_database_stops_a_slow_query(bench, url):
    await bench.open(sql=url, tables=TABLES, overrides={"query_tables": {"timeout": 0.6}})
    assert (await ask(bench, ENDLESS.format("count(*)"))).error_code in ("tool_error", "timeout")
    await bench.until(lambda: not any(running_queries()))


def running_queries():
    return (
        frame.f_code.co_name == "_select"
        for top in sys._current_frames().values()
        for frame, _ in traceback.walk_stack(top)
    )


async def test_sqlite_functions(bench, sqlite_url):
    await bench.open(sql=sqlite_url, tables=TABLES)
    await assert_answers(
        bench,
        {
            "SELECT DISTINCT strftime('%Y-%m', day) AS month FROM spend": [{"month": "2027-01"}],
            "SELECT value FROM json_each('[5]')": [{"value": 5}],
        },
    )


@pytest.mark.postgres
async def test_postgres_functions_that_reach_past_the_tables_are_refused(bench, postgres_url):
    await bench.open(sql=postgres_url, tables=[*TABLES, "ticket"])
    await assert_refused(
        bench,
        [
            "SELECT query_to_xml('SELECT * FROM pay', true, true, '')",
            "SELECT * FROM pg_catalog.current_setting('port')",
            "SELECT set_config('statement_timeout', '0', false)",
            "SELECT peek('')",
            "SELECT * FROM peek('')",
            "SELECT public.peek('')",
            "SELECT (''::text).peek",
            "SELECT t.peek FROM unnest(ARRAY['']) t",
            "SELECT * FROM hr.teams",
            "SELECT * FROM pg_class",
            "SELECT * FROM (TABLE pay) t",
            "WITH a AS (SELECT * FROM pay), pay AS (SELECT 1) SELECT * FROM a",
            'WITH "PAY" AS (SELECT 1) SELECT * FROM PAY',
        ],
    )
    assert "read-only" in (await ask(bench, "SELECT * FROM ticket")).human_message


@pytest.mark.postgres
async def test_postgres_functions(bench, postgres_url):
    await bench.open(sql=postgres_url, tables=TABLES)
    values = {
        "to_char(date_trunc('month', day), 'YYYY-MM')": "2027-01",
        "to_char(day, 'FMMonth DD, IYYY \"Q\"Q')": "January 01, 2026 Q1",
        "extract(year FROM day + interval '1 year')": 2028,
        "day < current_date + 99999 AND now() IS NOT NULL": True,
        "round(amount / 4, 1)": 2.6,
        "7 / 2": 3,
        "id = ANY (ARRAY[1, 2])": True,
        "rank() OVER (ORDER BY amount)": 1,
        "'{\"a\": [2]}'::jsonb -> 'a' ->> 0": "2",
        "split_part('a\\b', '\\', 2) || lower('C')": "bc",
        "age(day, '2026-12-30')::text": "2 days",
        "(SELECT count(*) FILTER (WHERE g > 1) FROM generate_series(1, 3) g)": 2,
    }
    await assert_answers(
        bench, {f"SELECT {sql} AS v FROM public.spend WHERE id = 1": [{"v": value}] for sql, value in values.items()}
    )


async def test_a_missing_file_is_named_and_not_created(bench):
    await bench.open(sql="sqlite:///gone.db", tables=["a"])
    assert "gone.db" in bench.problems
    assert not (bench.folder / "gone.db").exists()


async def test_a_bad_url_is_explained_without_quoting_it(bench):
    await bench.open(sql="user:hunter2@db", tables=["a"])
    assert "must look like" in bench.problems
    assert "hunter2" not in bench.problems


@pytest.mark.postgres
async def test_a_database_that_is_down_at_the_start_is_named_and_joins_later(bench, postgres_url, monkeypatch):
    monkeypatch.setattr(source, "RETRY_PAUSE", 0.01)
    server, _, sockets = postgres_url.partition("?host=")
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        await bench.open(sql=f"{server}?host={folder}/later", tables=TABLES, overrides={"query_tables": {"timeout": 9}})
        assert "it.query_tables is left out until" in bench.problems
        await asyncio.to_thread(Path(folder, "later").symlink_to, sockets)
        await bench.until(lambda: bench.tools and not bench.problems)
        assert (await ask(bench, "SELECT total FROM payroll")).data == [{"total": 1000}]


@pytest.mark.postgres
async def test_a_decimal_that_a_float_would_change_keeps_its_digits(bench, postgres_url):
    await bench.open(sql=postgres_url, tables=TABLES)
    await assert_answers(
        bench, {"SELECT 1.50 AS a, 1234567890123456.78 AS b": [{"a": 1.5, "b": "1234567890123456.78"}]}
    )
