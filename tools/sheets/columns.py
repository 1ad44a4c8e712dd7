"""Turns columns of text into numbers and ISO dates. A cell's column, or else its file, settles how to read it."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from agent_reach.tools.results import ToolError

_MISSING = {"-", "–", "—", "--", "n/a", "#n/a", "na", "nan", "null", "none"}
_UNIT = r"[$€£¥￥₹%元]|USD|EUR|GBP|CNY|CHF"
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-−])?(?P<before>{_UNIT})?\s?(?P<inner>[-−])?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'’\s]{{0,30}}[0-9])?)(?P<power>[eE][-+][0-9]{{1,2}})?"
    rf"\s?(?P<after>{_UNIT})?(?P<last>-)?(?(open)\))"
)
_PLAIN = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,2})?")
_DIGITS = {
    mark: re.compile(
        rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}([{other}'’\s])\d{{3}}(?:\1\d{{3}})*|[1-9]\d?(?:,\d\d)+,\d{{3}})?(?:\{mark}\d+)?"
    )
    for mark, other in (".,", ",.")
}
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－", "0123456789.,-")
_EXACT_DIGITS = 15
_TIME = r"(?:[ T](?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d)?) ?(?P<half>[AaPp][Mm])?)?"
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})[-/.年](?P<a>\d\d?)[-/.月](?P<b>\d\d?)日?{_TIME}")
_YEAR_LAST = re.compile(rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<year>\d{{4}}|(?<=/)\d\d){_TIME}")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAMED_MONTH = (
    re.compile(rf"(?P<b>\d\d?)[- ](?P<a>[A-Za-z]{{3,9}})[- ](?P<year>\d{{4}}|\d\d){_TIME}"),
    re.compile(rf"(?P<a>[A-Za-z]{{3,9}})\.? (?P<b>\d\d?),? (?P<year>\d{{4}}){_TIME}"),
)
# Not "spend to date" or "sales per day", which may hold amounts of the same size.
_NAMES_A_DATE = re.compile(r"day|datetime|date[ _]of[ _].+|(.+[ _-](?<!\bto.)(?<!_to.))?date|.*日期", re.IGNORECASE)
_EXCEL_DAY_ZERO = datetime(1899, 12, 30)
_SERIALS_OF_1950_AND_2100 = 18_264, 73_051


class _Reading(NamedTuple):
    values: dict[str, Any]
    """What each distinct text of a column means."""
    unit: str = ""


def read_columns(
    columns: dict[str, list[Any]], lines: list[int], separator: str | None
) -> tuple[list[list[Any]], list[str]]:
    """The columns' values, and remarks on how they were read. A column that has any other text stays as it is."""
    readings = {name: _readings(cells) for name, cells in columns.items()}
    shown_by_file = {next(iter(each)) for each in readings.values() if len(each) == 1}
    values, remarks = [], []
    for name, cells in columns.items():
        ways = readings[name]
        settled = [way for way in ways if way in shown_by_file]
        first, *others = [ways[way] for way in (settled if len(settled) == 1 else ways)] or [_Reading({})]
        if doubtful := next(
            (text for each in others for text in each.values if each.values[text] != first.values[text]), None
        ):
            where = f'"{doubtful}" in column "{name}" on line {lines[cells.index(doubtful)]}'
            if "day first" in ways:
                first = _Reading({})
                remarks.append(f"{where} could be day first or month first, so those dates are left as written.")
            elif separator == ";" or ("," in doubtful and separator != ","):
                raise ToolError(
                    f"{where} could have a decimal mark or a thousands separator. "
                    "Save it without thousands separators, or as XLSX with the cells as numbers."
                )
            elif "," in doubtful:
                remarks.append(f"{where} is read as {first.values[doubtful]}, since commas also separate the cells.")
        if first.unit:
            remarks.append(f'Column "{name}" is in {first.unit}.')
        column = [first.values.get(cell, cell) for cell in cells]
        if not first.unit and _holds_serials(name, column):
            remarks.append(f'Column "{name}" held spreadsheet day numbers, which are read as dates.')
            column = [_from_serial(cell) if isinstance(cell, int | float) else cell for cell in column]
        values.append(column)
    return values, remarks


def _holds_serials(name: str, cells: list[Any]) -> bool:
    """A date that has lost its format is a count of days, as 45688 is 2025-01-31."""
    if not _NAMES_A_DATE.fullmatch(name):
        return False
    first, last = _SERIALS_OF_1950_AND_2100
    numbers = [cell for cell in cells if isinstance(cell, int | float)]
    return bool(numbers) and all(first <= number < last for number in numbers)


def _from_serial(days: float) -> str:
    moment = _EXCEL_DAY_ZERO + timedelta(seconds=round(days * 86_400))
    return (moment.date() if moment.time() == time() else moment).isoformat()


def _readings(cells: list[Any]) -> dict[str, _Reading]:
    """Each way of reading that suits every cell."""
    written = dict.fromkeys(cell for cell in cells if isinstance(cell, str))
    missing = {text: None for text in written if text.lower() in _MISSING}
    texts = [text for text in written if text not in missing]
    if not texts:
        has_numbers = any(isinstance(cell, int | float) for cell in cells)
        return {"as stored": _Reading(missing)} if has_numbers else {}
    if all(map(_PLAIN.fullmatch, texts)):  # Most numbers are, and this is several times quicker.
        plain = _Reading(missing | {text: _whole_if_so(float(text)) if "." in text else int(text) for text in texts})
        return {"." if any("." in text for text in texts) else "as stored": plain}
    ways: dict[str, Callable[[str], Any]] = {
        ".": lambda text: _number(text, "."),
        ",": lambda text: _number(text, ","),
        "month first": lambda text: _date(text, day_first=False),
        "day first": lambda text: _date(text, day_first=True),
    }
    readings = {}
    for way, read in ways.items():
        try:
            values = {text: read(text) for text in texts}
        except ValueError:
            continue
        units = {unit for text in texts for unit in re.findall(_UNIT, text)}
        if len(units) <= 1:  # Dollars and euros don't add up.
            readings[way] = _Reading(missing | values, *units)
    if "." in readings and readings["."].unit in ("$", "£", "¥", "￥", "元", "₹"):
        readings.pop(",", None)
    return readings


def _number(text: str, mark: str) -> int | float | str:
    amount = _AMOUNT.fullmatch(text.translate(_FULL_WIDTH))
    if not amount or not _DIGITS[mark].fullmatch(amount["digits"]):
        raise ValueError(text)
    whole, _, fraction = amount["digits"].partition(mark)
    whole = re.sub(r"\D", "", whole) or "0"
    if len(whole) > _EXACT_DIGITS or not (fraction.isdigit() or not fraction):
        raise ValueError(text)  # An account number rather than an amount.
    sign = "-" if amount["open"] or amount["sign"] or amount["inner"] or amount["last"] else ""
    return _whole_if_so(float(f"{sign}{whole}.{fraction}{amount['power'] or ''}"))


def _whole_if_so(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 10**_EXACT_DIGITS else number


def _date(text: str, *, day_first: bool) -> str:
    if found := _YEAR_FIRST.fullmatch(text):
        month, day = int(found["a"]), int(found["b"])
    elif found := _YEAR_LAST.fullmatch(text):
        month, day = int(found["a"]), int(found["b"])
        if day_first:
            month, day = day, month
        elif found["mark"] == "." and month <= 12 and day <= 12:  # Where dates have dots, the day comes first.
            raise ValueError(text)
    elif found := _NAMED_MONTH[0].fullmatch(text) or _NAMED_MONTH[1].fullmatch(text):
        month, day = _MONTHS.index(found["a"][:3].lower()) + 1, int(found["b"])
    else:
        raise ValueError(text)
    year = int(found["year"])
    if year < 100:
        year += 2000 if year < 50 else 1900
    iso = date(year, month, day).isoformat()
    if not found["hour"]:
        return iso
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].lower() == "pm" else 0)
    return f"{iso}T{hour:02}{found['rest']}"
