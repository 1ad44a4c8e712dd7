"""Decides whether a statement is one SELECT over the listed tables, before a database sees it."""

from collections.abc import Callable, Collection

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from agent_reach.tools.results import BadArguments

MOST_CHARACTERS = 20_000
MOST_VALUE_BYTES = 10_000_000
_CHANGES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock)


def one_select(sql: str, dialect: str) -> exp.Query:
    """The parsed query, with names in the case in which the database compares them."""
    if len(sql) > MOST_CHARACTERS:
        raise BadArguments(f"The query is longer than {MOST_CHARACTERS:,} characters. Shorten it.")
    try:
        statements = [each for each in sqlglot.parse(sql, dialect) if each and not isinstance(each, exp.Semicolon)]
    except ParseError as error:
        where = "".join(f" near {each['highlight']!r}: {each['description']}" for each in error.errors[:1])
        raise BadArguments(f"That is not valid SQL{where[:200]}.") from None
    except SqlglotError:
        raise BadArguments("That is not valid SQL. Check that its quotes and comments are closed.") from None
    except RecursionError:
        raise BadArguments("The query is nested too deeply. Simplify it.") from None
    match statements:
        case [exp.Query() as query] if not query.find(*_CHANGES):
            return normalize_identifiers(query, dialect=dialect)
    raise BadArguments("Only one SELECT may run, and it may change or lock nothing.")


def check_tables(query: exp.Query, listed: Collection[str], is_listed: Callable[[str, str], bool]) -> None:
    """`is_listed` takes a schema, which may be empty, and a table."""
    for table in query.find_all(exp.Table):
        if isinstance(table.this, exp.Func) and not table.db:  # Such as json_each. Each database checks functions.
            continue
        if not _names_a_cte(table) and (table.catalog or not is_listed(table.db, table.name)):
            raise BadArguments(f"{exp.table_name(table)} may not be read. The tables are {', '.join(listed)}.")


def _names_a_cte(table: exp.Table) -> bool:
    """In `WITH pay AS (SELECT * FROM pay)`, the second `pay` is the real table."""
    child: exp.Expr = table
    while not table.db and (parent := child.parent) is not None:
        if isinstance(parent, exp.With):
            visible = parent.expressions if parent.args.get("recursive") else parent.expressions[: child.index or 0]
        else:
            visible = parent.ctes if isinstance(parent, exp.Query) and not isinstance(child, exp.With) else []
        if any(cte.alias == table.name for cte in visible):
            return True
        child = parent
    return False
