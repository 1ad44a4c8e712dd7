import io

import pytest
from openpyxl import Workbook
from pypdf import PdfWriter

from agent_reach.tools.context import File
from agent_reach.tools.files import read_file
from agent_reach.tools.results import ToolError

CLEAN = (["code", "day", "amount"], [["007", "2025-01-31", 1234.5], ["012", "2025-02-01", -2]])


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return saved(book.save)


def blank_pdf(pages):
    writer = PdfWriter()
    for _ in range(pages):
        writer.add_blank_page(9, 9)
    return saved(writer.write)


@pytest.mark.parametrize(
    "text",
    [
        "code,day,amount\n007,2025-01-31,1234.50\n012,2025-02-01,-2",
        "\ufeffReport;;\r\n\r\ncode;day;amount\r\n007;31.01.2025;1.234,50\r\n;;\r\n012;01.02.2025;-2\r\n",
        'code,day,amount\n007,1/31/2025,"$1,234.50"\n012,2/1/2025,($2.00)\nTotal,,"$1,232.50"',
        "code\tday\tamount\n007\t2025/1/31\t1234.5\n012\t2025/2/1\t-2\n\nSource: ledger",
        "Key,,Values\ncode,day,amount\n,,$\n007,2025-01-31,１２３４．５\n012,2025-02-01,-2",
    ],
)
def test_a_csv_as_people_save_it_reads_like_a_clean_one(text):
    table = read_file(File("a.csv", text.encode()))
    assert (table["columns"], table["rows"]) == CLEAN


def test_a_workbook_with_a_title():
    table = read_file(File("a.xlsx", workbook(["Report"], [], CLEAN[0], *CLEAN[1])))
    assert (table["columns"], table["rows"], table["notes"]) == (*CLEAN, ["Report"])


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.csv", b"a;b\nx;1.234\n", "line 2 could have a decimal mark"),
        ("a.csv", b'a,b\nx,1\n"y,2\n', "Line 3 opens a quote"),
        ("a.csv", b"a,b\nx,1\ny,2,3\nz,4", "Line 3 has 3 cells"),
        ("a.csv", "部门".encode("gbk"), "UTF-8"),
        ("a.xlsx", b"PK\x03\x04", "damaged"),
        ("a.xlsx", workbook(["a"], ["=1+1"]), "never been calculated"),
        ("a.pdf", blank_pdf(1), "scan"),
        ("a.pdf", blank_pdf(501), "limit is 500"),
    ],
    ids=range(8),
)
def test_a_refusal_names_its_cause(name, content, says):
    with pytest.raises(ToolError, match=says):
        read_file(File(name, content))
