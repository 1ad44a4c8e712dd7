"""One tool that runs a SELECT over the listed tables of a database."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlalchemy import Inspector, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, NoSuchTableError, SQLAlchemyError
from sqlalchemy.types import Enum, NullType

from agent_reach.tools.context import Context
from agent_reach.tools.extras import MissingExtra
from agent_reach.tools.results import MAX_RESULT_BYTES, BadArguments, ToolError, Unreachable
from agent_reach.tools.sources.schemas import one_string
from agent_reach.tools.sources.settings import SourceSettings
from agent_reach.tools.sources.source import SourceError
from agent_reach.tools.sources.sql.postgres import Postgres
from agent_reach.tools.sources.sql.sqlite import Sqlite
from agent_reach.tools.tool import Arguments, Tool

NAME = "query_tables"
TIMEOUT = 15.0
RETRY_PAUSE = 10.0
_SCHEMA = one_string("sql", "One SELECT. Filter, join and aggregate in it.")


class SqlSource:
    def __init__(self, name: str, settings: SourceSettings, folder: Path) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.tools: Sequence[Tool] = ()
        self.problems: list[str] = []
        self._name = name
        self._settings = settings
        self._folder = folder
        self._database: Sqlite | Postgres | None = None
        self._retrying: asyncio.Task[None] | None = None
        self._timeout = (NAME in settings.overrides and settings.overrides[NAME].timeout) or TIMEOUT

    async def open(self) -> None:
        self._database = self._choose_database()
        if not await self._read_schema(self._database):
            self._retrying = asyncio.create_task(self._keep_trying(self._database))

    async def close(self) -> None:
        if self._retrying:
            self._retrying.cancel()
        if self._database:
            self._database.engine.dispose()

    async def _keep_trying(self, database: Sqlite | Postgres) -> None:
        while True:
            await asyncio.sleep(RETRY_PAUSE)
            if await self._read_schema(database):
                self.on_change()
                return

    async def _read_schema(self, database: Sqlite | Postgres) -> bool:
        try:
            outlines = await asyncio.to_thread(self._describe, database)
        except DBAPIError as error:
            self.problems = [f"{self._name}.{NAME} is left out until its database answers: {_first_line(error)}"]
            return False
        self.problems = [
            f"{self._name}.{NAME} leaves out the table {table}, which the database does not have."
            for table in self._settings.tables
            if table not in outlines
        ]
        if outlines:
            description = (
                f"Use when someone asks for figures, totals or records from the {self._name} database. "
                f"Runs one SELECT, in {database.title}'s dialect, over these tables:\n" + "\n".join(outlines.values())
            )
            self.tools = [Tool(self._name, NAME, description, _SCHEMA, False, self._name, self._timeout, self._call)]
        return True

    def _choose_database(self) -> Sqlite | Postgres:
        try:
            url = make_url(str(self._settings.sql))
            if url.get_backend_name() == "sqlite":
                return Sqlite(url, self._folder)
            if url.get_backend_name() in ("postgresql", "postgres"):
                return Postgres(url)
        except (ArgumentError, ValueError):
            pass  # Their messages may quote the password.
        except ImportError:
            raise MissingExtra("postgres") from None
        raise SourceError(f"sources.{self._name}.sql must look like sqlite:///data.db or postgresql://user@host/name.")

    def _describe(self, database: Sqlite | Postgres) -> dict[str, str]:
        described = {}
        with database.engine.connect() as connection:
            inspector = inspect(connection)
            for table in self._settings.tables:
                with suppress(NoSuchTableError):
                    described[table] = _outline(inspector, table, self._settings.tables)
            database.learn(connection, list(described))
        return described

    async def _call(self, arguments: Arguments, context: Context) -> list[dict[str, Any]]:
        # The database gives up just before the tool's timeout, which would leave the query running and retry it.
        return await asyncio.to_thread(self._select, arguments["sql"], time.monotonic() + 0.9 * self._timeout)

    def _select(self, sql: str, deadline: float) -> list[dict[str, Any]]:
        database = self._database
        assert database is not None
        checked = database.checked(sql)
        try:
            connection = database.engine.connect()
        except SQLAlchemyError as error:
            raise Unreachable(f"Could not connect to the {self._name} database.", sent=False) from error
        try:
            with connection:
                database.confine(connection, deadline - time.monotonic())
                options = {"no_parameters": True, "stream_results": True, "max_row_buffer": 200}
                with connection.exec_driver_sql(checked, execution_options=options) as result:
                    columns = _distinct(result.keys())
                    return self._collect(columns, result, deadline)
        except DBAPIError as error:
            if error.connection_invalidated:
                raise Unreachable(f"The connection to the {self._name} database failed.") from error
            if database.timed_out(error.orig):
                raise self._too_slow() from None
            raise BadArguments(f"The database refused the query: {_first_line(error)}") from None

    def _collect(self, columns: Sequence[str], rows: Iterable[Sequence[Any]], deadline: float) -> list[dict[str, Any]]:
        """Too many rows is an error, since a total worked out from the first of them would be wrong."""
        collected: list[dict[str, Any]] = []
        size = 0
        for row in rows:
            collected.append(dict(zip(columns, map(_plain, row), strict=True)))
            size += sum(len(str(value)) for value in row if isinstance(value, str | list | dict))
            if time.monotonic() > deadline:  # PostgreSQL times each batch of rows afresh.
                raise self._too_slow()
            if len(collected) > self._settings.max_rows or size > MAX_RESULT_BYTES:
                raise ToolError(
                    f"The result is over {self._settings.max_rows:,} rows or {MAX_RESULT_BYTES // 10**6} MB. "
                    "Aggregate it, filter it or add a LIMIT."
                )
        return collected

    def _too_slow(self) -> ToolError:
        return ToolError(f"The query was stopped after {self._timeout:g} seconds. Narrow it.")


def _outline(inspector: Inspector, listed: str, tables: Sequence[str]) -> str:
    """As in `orders(id INTEGER primary key, customer INTEGER references customers(id))`."""
    schema, _, table = listed.rpartition(".")
    quote = inspector.dialect.identifier_preparer.quote
    columns = inspector.get_columns(table, schema or None)
    keys = inspector.get_pk_constraint(table, schema or None)["constrained_columns"]
    references = {
        column: f"references {target}({other})"
        for key in inspector.get_foreign_keys(table, schema or None)
        if (target := ".".join(filter(None, [key["referred_schema"], key["referred_table"]]))) in tables
        for column, other in zip(key["constrained_columns"], key["referred_columns"], strict=False)
    }
    outlines = []
    for column in columns:
        name, kind, comment = column["name"], column["type"], column.get("comment")
        notes = [
            quote(name),
            "" if isinstance(kind, NullType) else kind.compile(inspector.dialect),
            f"one of {'|'.join(kind.enums)}" if isinstance(kind, Enum) else "",
            "primary key" if keys == [name] else "",
            references.get(name),
            comment and f"/* {comment} */",
        ]
        outlines.append(" ".join(filter(None, notes)))
    return f"{'.'.join(map(quote, listed.split('.')))}({', '.join(outlines)})"


def _distinct(names: Iterable[str]) -> list[str]:
    """A join may give two columns one name."""
    distinct: dict[str, None] = {}
    for name in names:
        candidate, number = name, 1
        while candidate in distinct:
            number += 1
            candidate = f"{name}_{number}"
        distinct[candidate] = None
    return list(distinct)


def _plain(value: Any) -> Any:
    match value:
        case bytes():
            return f"[{len(value)} bytes]"
        case list():
            return [_plain(each) for each in value]
        case None | str() | int() | float() | Decimal() | dict():
            return value
    return str(value)


def _first_line(error: DBAPIError) -> str:
    """Later lines quote the statement, or say where the server is."""
    return str(error.orig).partition("\n")[0]
