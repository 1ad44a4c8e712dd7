"""The SQL that every turn runs. It goes straight to the driver: SQLAlchemy's `execute` costs more than the query."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

Values = Mapping[str, Any]


class Statement:
    def __init__(self, sql: str) -> None:
        """Values are named as `:name`."""
        self._sql = {"sqlite": sql, "postgresql": re.sub(r":(\w+)", r"%(\1)s", sql.replace("%", "%%"))}

    def rows(self, connection: Connection, values: Values | None = None) -> list[tuple[Any, ...]]:
        found, _count = self._execute(connection, [values or {}])
        return found

    def scalar(self, connection: Connection, values: Values | None = None) -> Any:
        found = self.rows(connection, values)
        return found[0][0] if found else None

    def apply(self, connection: Connection, *each: Values) -> int:
        """Run it with each set of values, and return how many rows have changed."""
        _found, count = self._execute(connection, each)
        return count

    def _execute(self, connection: Connection, each: Sequence[Values]) -> tuple[list[Any], int]:
        if not connection.in_transaction():  # Otherwise the connection's `commit` would do nothing.
            connection.begin()
        dialect, driver = connection.dialect, connection.connection
        sql = self._sql[dialect.name]
        try:
            cursor = driver.cursor()
            if len(each) == 1:
                cursor.execute(sql, each[0])
            else:
                cursor.executemany(sql, each)
            return list(cursor.fetchall()) if cursor.description else [], cursor.rowcount
        except dialect.loaded_dbapi.Error as error:
            lost = dialect.is_disconnect(error, driver, None)
            raise DBAPIError.instance(
                sql, None, error, dialect.loaded_dbapi.Error, connection_invalidated=lost
            ) from error
