"""Reads PostgreSQL. A read-only transaction stops writes, but not a function that reads files or other tables."""

from collections.abc import Collection

from sqlalchemy import URL, Connection, create_engine, text
from sqlglot import exp

from agent_reach.tools.results import BadArguments
from agent_reach.tools.sources.sql.check import MOST_VALUE_BYTES, check_tables, one_select

# PostgreSQL marks these as not immutable only because they read the clock, the locale or a type's definition.
_HARMLESS = """
    age array_to_json array_to_string clock_timestamp concat concat_ws date date_add date_part date_subtract date_trunc
    extract format generate_series json_agg json_build_array json_build_object json_object_agg jsonb_agg
    jsonb_build_array jsonb_build_object jsonb_object_agg length make_timestamptz money name now numeric overlaps
    phraseto_tsquery plainto_tsquery random row_to_json text time timestamp timestamptz timezone to_char to_date to_json
    to_jsonb to_number to_timestamp to_tsquery to_tsvector ts_headline websearch_to_tsquery
"""
_IMPURE_FUNCTIONS = text("""
    SELECT proname, bool_or(pronargs >= 1 AND pronargs - pronargdefaults <= 1) FROM pg_catalog.pg_proc
    WHERE CASE WHEN pronamespace = 'pg_catalog'::regnamespace THEN provolatile <> 'i' AND proname <> ALL(:harmless)
               ELSE provolatile <> 'i' OR prosecdef END
    GROUP BY proname
""")
_FUNCTIONS = text("SELECT DISTINCT proname FROM pg_catalog.pg_proc")
_PLACE = text("""
    SELECT nspname, relname FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE pg_class.oid = to_regclass(concat_ws('.', quote_ident(nullif(:schema, '')), quote_ident(:table)))
""")
# The driver would take in a row of a gigabyte. Plain SQL can raise an error of its own only by a cast that fails.
_SIZE_LIMITED = """
    SELECT * FROM (SELECT * FROM ({}) AS asked OFFSET 0) AS answer
    WHERE CASE WHEN pg_column_size(answer.*) <= {} THEN true
               ELSE ('a row of ' || pg_column_size(answer.*) || ' bytes is too big')::boolean END
"""
_SYNTAX = frozenset({"all", "any", "some", "row", "grouping"})
"""Written like functions, though they are not."""


class Postgres:
    title = "PostgreSQL"

    def __init__(self, url: URL) -> None:
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            connect_args={"connect_timeout": 5},
            execution_options={"postgresql_readonly": True},
        )
        self._listed: Collection[str] = ()
        self._places: set[tuple[str, str]] = set()
        self._callable: set[str] = set()
        self._impure_of_one: set[str] = set()

    def learn(self, connection: Connection, tables: Collection[str]) -> None:
        self._listed = tables
        for listed in tables:
            schema, _, table = listed.rpartition(".")
            found = connection.execute(_PLACE, {"schema": schema, "table": table}).one()
            self._places |= {(schema, table), (found.nspname, found.relname)}
        impure = connection.execute(_IMPURE_FUNCTIONS, {"harmless": _HARMLESS.split()}).all()
        self._callable = set(connection.scalars(_FUNCTIONS)) - {name for name, _ in impure} | _SYNTAX
        self._impure_of_one = {name for name, takes_one in impure if takes_one}

    def checked(self, sql: str) -> str:
        """What runs is written anew from what was checked, so that the two parsers can't read it differently."""
        query = one_select(sql, "postgres")
        check_tables(query, self._listed, lambda schema, table: (schema, table) in self._places)
        for node in query.walk():
            if not self._is_harmless(node):
                raise BadArguments(f"{node.sql('postgres')[:80]} may not be used. Keep to standard functions.")
        return _SIZE_LIMITED.format(query.sql("postgres", identify=True, comments=False), MOST_VALUE_BYTES)

    def _is_harmless(self, node: exp.Expr) -> bool:
        match node:
            case exp.Anonymous() | exp.AnonymousAggFunc():
                return node.name.lower() in self._callable
            case exp.Func():
                return self._impure_of_one.isdisjoint(name.lower() for name in node.sql_names())
            case exp.Column():  # `t.f` calls f(t) when t has no such column.
                return not (node.table and node.name in self._impure_of_one)
        return not isinstance(node, exp.Dot | exp.Operator | exp.ObjectIdentifier)

    def confine(self, connection: Connection, seconds: float) -> None:
        connection.exec_driver_sql(
            f"SET LOCAL statement_timeout = {max(int(seconds * 1000), 1)}; SET LOCAL standard_conforming_strings = on"
        )

    def timed_out(self, error: BaseException | None) -> bool:
        return getattr(error, "sqlstate", None) == "57014"
