"""Filters, groups and sorts a table, with arguments that a small model can fill in."""

import operator
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from agent_reach.tools.results import ToolError
from agent_reach.tools.tables.cells import ISO_DATE, is_empty, mean, number_in, plain, text_in, total
from agent_reach.tools.tables.table import Table

_ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
# Sorted as text, these would come out in an order that looks right and isn't.
_MISLEADING = re.compile(r"\d{1,2}[/.-]\d{1,2}[/.-](\d\d){1,2}( .*)?|-?[$€£¥]\s?[\d,.]+|\d+(,\d+)+(\.\d+)?")

_Scalar = str | int | float | bool


class Condition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    column: str
    op: Literal["=", "!=", ">", ">=", "<", "<=", "contains", "in", "empty", "not_empty"] = "="
    value: _Scalar | list[_Scalar] | None = Field(default=None, description="Dates as 2025-01-31. A list for `in`.")
    other_column: str | None = Field(default=None, description="Compare with this column instead of a value.")


class Aggregate(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    function: Literal["count", "count_distinct", "sum", "mean", "min", "max"]
    column: str | None = Field(default=None, description="Leave out to count rows.")

    @property
    def name(self) -> str:
        return self.function if self.column in (None, "", "*") else f"{self.function}_{self.column}"


def query(
    table: Table,
    where: Sequence[Condition] = (),
    group_by: Sequence[str] = (),
    aggregates: Sequence[Aggregate] = (),
    order_by: str | None = None,
    descending: bool = False,
    columns: Sequence[str] = (),
    limit: int | None = None,
) -> Table:
    """Applied in that order. Every condition must hold. An aggregate's column is named like `sum_amount`."""
    if limit is not None and limit < 1:
        raise ToolError("limit must be at least 1. Leave it out for all rows.")
    kept: Sequence[int] = range(len(table.rows))
    for condition in where:
        kept = _matching(table, condition, kept)
    if group_by or aggregates:
        table = _grouped(table, kept, group_by, aggregates or [Aggregate(function="count")])
        kept = range(len(table.rows))
    if order_by:
        name = _after_grouping(order_by, table, aggregates)
        cells = table.column(name)
        filled = [n for n in kept if not is_empty(cells[n])]
        keys = dict(zip(filled, _sort_keys(name, [cells[n] for n in filled]), strict=True))
        kept = sorted(filled, key=keys.__getitem__, reverse=descending) + [n for n in kept if n not in keys]
    if not columns:
        return Table(table.columns, [table.rows[n] for n in kept[:limit]])
    names = [_after_grouping(name, table, aggregates) for name in columns]
    chosen = [table.column(name) for name in names]
    return Table(names, [[cells[n] for cells in chosen] for n in kept[:limit]])


def _after_grouping(name: str, table: Table, aggregates: Sequence[Aggregate]) -> str:
    """Models write `amount` or `sum(amount)` for `sum_amount`."""
    meant = [each.name for each in aggregates if name.lower() in _spellings(each)]
    return meant[0] if len(meant) == 1 and name not in table.columns else name


def _spellings(aggregate: Aggregate) -> tuple[str, ...]:
    column = (aggregate.column or "*").lower()
    return column, aggregate.function, f"{aggregate.function}({column})"


def _matching(table: Table, condition: Condition, rows: Sequence[int]) -> list[int]:
    cells, op, value = table.column(condition.column), condition.op, condition.value
    if op in ("empty", "not_empty"):
        return [n for n in rows if is_empty(cells[n]) == (op == "empty")]
    if condition.other_column:
        if not is_empty(value):
            raise ToolError(f'The condition on "{condition.column}" takes value or other_column, not both.')
        others = table.column(condition.other_column)
        return [n for n in rows if _holds(cells[n], condition, others[n])]
    if value is None:
        raise ToolError(f'The condition on "{condition.column}" needs a value. To find blanks, use op "empty".')
    if not isinstance(value, list):
        if op == "in" and "," in str(value):
            raise ToolError('The op "in" takes a list, such as ["a", "b"].')
        return [n for n in rows if _holds(cells[n], condition, value)]
    if op not in ("in", "=", "!="):
        raise ToolError(f'The op "{op}" takes one value. Only "in" takes a list.')
    choices = set(map(_identity, value))
    return [n for n in rows if (_identity(cells[n]) in choices) != (op == "!=")]


def _holds(cell: Any, condition: Condition, value: Any) -> bool:
    if condition.op == "contains":
        return text_in(value).casefold() in text_in(cell).casefold()
    dates = _dates(cell, value)
    if condition.op not in _ORDERINGS:
        return (dates[0] == dates[1] if dates else _identity(cell) == _identity(value)) != (condition.op == "!=")
    if is_empty(cell) or is_empty(value):
        return False
    left, right = dates or (number_in(cell), number_in(value))
    if left is None or right is None:
        raise ToolError(
            f'"{condition.op}" compares plain numbers, or dates like 2025-01-31, but "{condition.column}" holds '
            f"{_shown(cell)} and it was compared with {_shown(value)}. Mend the value, use other_column to compare two "
            "columns, or put a condition first that leaves such rows out."
        )
    return bool(_ORDERINGS[condition.op](left, right))


def _dates(*pair: Any) -> tuple[Any, Any] | None:
    """Two dates at the precision of the coarser, so that `<= 2025-01-31` includes that afternoon."""
    if not all(isinstance(each, str) and ISO_DATE.fullmatch(each) for each in pair):
        return None
    left, right = pair
    if (length := min(len(left), len(right))) > len("2025-01-31") and (moments := _moments(pair)):
        return moments[0], moments[1]
    return left[:length].replace(" ", "T"), right[:length].replace(" ", "T")


def _moments(cells: Sequence[Any]) -> list[datetime] | None:
    """The instants, if every cell is a time with a zone."""
    with suppress(TypeError, ValueError, OverflowError):
        moments = [datetime.fromisoformat(cell) for cell in cells]
        if all(moment.tzinfo for moment in moments):
            return [moment.astimezone(UTC) for moment in moments]
    return None


def _identity(cell: Any) -> Decimal | str:
    """What makes two cells equal: 5 is "5.0", and "Sales" is "sales"."""
    number = number_in(cell)
    return text_in(cell).strip().casefold() if number is None else number


def _sort_keys(name: str, cells: list[Any]) -> list[Any]:
    keys = list(map(_identity, cells))
    texts = [key for key in keys if isinstance(key, str)]
    if misleading := next(filter(_MISLEADING.fullmatch, texts), None):
        raise ToolError(
            f'"{name}" holds {_shown(misleading)}, which is no plain number or ISO date, so it has no order.'
        )
    return _moments(cells) or [(isinstance(key, str), key) for key in keys]


def _grouped(table: Table, rows: Sequence[int], group_by: Sequence[str], aggregates: Sequence[Aggregate]) -> Table:
    keys = [table.column(name) for name in group_by]
    groups: dict[tuple[str, ...], list[int]] = {} if group_by else {(): []}
    for n in rows:
        groups.setdefault(tuple(text_in(cells[n]) for cells in keys), []).append(n)
    result = [[cells[members[0]] for cells in keys] for members in groups.values()]
    for aggregate in aggregates:
        if aggregate.name == aggregate.function != "count":
            raise ToolError(f'The aggregate "{aggregate.function}" needs a column.')
        cells = [1] * len(table.rows) if aggregate.name == "count" else table.column(aggregate.column or "")
        for row, members in zip(result, groups.values(), strict=True):
            row.append(_aggregated(aggregate, [cells[n] for n in members if not is_empty(cells[n])]))
    return Table([*group_by, *(aggregate.name for aggregate in aggregates)], result)


def _aggregated(aggregate: Aggregate, cells: list[Any]) -> Any:
    match aggregate.function:
        case "count":
            return len(cells)
        case "count_distinct":
            return len(set(map(text_in, cells)))
        case "sum":
            return plain(total(numbers_in(aggregate.column or "", cells)))
        case _ if not cells:
            return None
        case "mean":
            return plain(mean(numbers_in(aggregate.column or "", cells)))
        case _:
            if any(number_in(cell) is not None for cell in cells):
                numbers_in(aggregate.column or "", cells)  # Otherwise a stray "n/a" would be the greatest.
            keys = _sort_keys(aggregate.column or "", cells)
            return cells[keys.index(min(keys) if aggregate.function == "min" else max(keys))]


def numbers_in(name: str, cells: Sequence[Any]) -> list[Decimal]:
    numbers = []
    for cell in cells:
        if (number := number_in(cell)) is None:
            raise ToolError(
                f'"{name}" holds {_shown(cell)}, which is not a number. '
                "Choose another column, or add a condition that leaves such rows out."
            )
        numbers.append(number)
    return numbers


def _shown(cell: Any) -> str:
    return f'"{text_in(cell)[:60]}"'
