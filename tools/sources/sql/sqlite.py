"""Reads SQLite, which itself enforces what may be read."""

import sqlite3
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import cast

import sqlglot
from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlglot import TokenType

from agent_reach.tools.sources.sql.check import MOST_VALUE_BYTES, check_tables, one_select

_HARMLESS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_TABLE_FUNCTIONS = ("json_each", "json_tree")


class Sqlite:
    title = "SQLite"

    def __init__(self, url: URL, folder: Path) -> None:
        path = (folder / (url.database or "")).resolve()
        if not path.is_file():
            raise FileNotFoundError(f"there is no SQLite file at {path}")
        self.engine = create_engine(
            "sqlite://", creator=lambda: sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True), poolclass=NullPool
        )
        self._listed: Collection[str] = ()
        self._readable = set(_TABLE_FUNCTIONS)

    def learn(self, connection: Connection, tables: Collection[str]) -> None:
        def note(action: int, table: str | None, *_: object) -> int:
            if action == sqlite3.SQLITE_READ:
                self._readable.add(str(table).lower())
            return sqlite3.SQLITE_OK

        self._listed = tables
        _driver(connection).set_authorizer(note)  # A listed view may read tables that are not listed.
        for table in tables:
            connection.exec_driver_sql(f"SELECT * FROM {_quoted(table)} LIMIT 0")

    def checked(self, sql: str) -> str:
        query = one_select(sql, "sqlite")
        listed = {table.lower() for table in self._listed}
        # SQLite needs no RECURSIVE for a CTE to name itself, and reads `x IN name` as a table.
        for clause in query.find_all(sqlglot.exp.With):
            clause.set("recursive", True)
        for test in query.find_all(sqlglot.exp.In):
            if field := test.args.get("field"):
                test.set("field", sqlglot.exp.table_(field.name or "?", db=field.text("table") or None))
        check_tables(query, self._listed, lambda schema, table: schema in ("", "main") and table in listed)
        # SQLite takes a misspelt "column" for a string, and returns it in every row. Backticks make that an error.
        for token in reversed(sqlglot.tokenize(sql, "sqlite")):
            if token.token_type == TokenType.IDENTIFIER:
                sql = sql[: token.start] + _quoted(token.text) + sql[token.end + 1 :]
        return sql

    def confine(self, connection: Connection, seconds: float) -> None:
        def authorise(action: int, table: str | None, column: str | None, *_: object) -> int:
            # With no column, the name may be that of a CTE whose rows are only counted.
            reads = action == sqlite3.SQLITE_READ and (not column or str(table).lower() in self._readable)
            return sqlite3.SQLITE_OK if reads or action in _HARMLESS else sqlite3.SQLITE_DENY

        driver, deadline = _driver(connection), time.monotonic() + seconds
        for function in _TABLE_FUNCTIONS:  # Their first use looks like a change of schema to the authoriser.
            with suppress(sqlite3.OperationalError):
                driver.execute(f"SELECT 1 FROM {function}('[]')")
        driver.set_authorizer(authorise)
        driver.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES)

    def timed_out(self, error: BaseException | None) -> bool:
        return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"
