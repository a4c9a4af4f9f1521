"""Tables as people save them: filtered, grouped, totalled and saved."""

import csv
import io
import json
from decimal import Decimal

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from sagekin.actions.tools.tables.columns import number

CLEAN = (
    "Date,Payee,Category,Amount\n2026-03-02,Café Rio,Food,-12.50\n"
    "2026-03-25,Landlord,Rent,-1200.00\n2026-04-01,Shop,food,-7.25\n2026-04-03,Work,Pay,2000.00\n"
)
GERMAN = (
    "Konto 123\r\n\r\n"
    "DATE;Payee;Category;Amount\r\n02.03.2026;Café Rio;Food;-12,50\r\n;;;\r\n"
    "25.03.2026;Landlord;Rent;-1.200,00\r\n01.04.2026;Shop;food;-7,25\r\n"
    "03.04.2026;Work;Pay;2.000,00\r\n;Saldo;;780,25\r\n"
)
AMERICAN = (
    "Date\tPayee\tCategory\tAmount\n3/2/2026\tCafé Rio\tFood\t(12.50)\n3/25/2026\tLandlord\tRent\t"
    "(1,200.00)\n4/1/2026\tShop\tfood\t(7.25)\n4/3/2026\tWork\tPay\t2,000.00\n"
)


def workbook(rows=(), before=""):
    rows = rows or [["My money"], [], *csv.reader(CLEAN.splitlines())]
    with xlsxwriter.Workbook(data := io.BytesIO(), {"strings_to_numbers": True}) as book:
        if before:
            book.add_worksheet(before).write(0, 0, "Notes")
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    return data.getvalue()


@pytest.fixture
def table(agent, workspace, write):
    def table_(content=CLEAN, name="bank.csv", **args):
        write(f"work/{name}", content)
        return agent.act("table", {"path": name} | args).result

    return table_


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN),
        ("a.csv", GERMAN.encode("cp1252")),
        ("a.tsv", AMERICAN.encode("utf-16")),
        ("a.xlsx", workbook()),
    ],
    ids=["clean", "german", "american", "workbook"],
)
def test_a_table_gives_the_same_figures_however_it_was_saved(table, name, content):
    grouped = table(content, name, group_by="category", calculate="total amount").splitlines()
    assert grouped[0] == f"The total Amount by Category, from 4 rows in {name}:"
    assert grouped[1:4] == [
        "- Pay: 2000.00 (1 row)",
        "- Rent: -1200.00 (1 row)",
        "- Food: -19.75 (2 rows)",
    ]
    some = table(
        content, name, where=["Date in March 2026", "Payee has cafe"], calculate="total Amount"
    )
    assert some.startswith("The total Amount is -12.50, from 1 of the 4 rows")


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (
            {"where": ["Category = rent", "Category = Pay"], "calculate": "count"},
            "count 2 of the 4",
        ),
        ({"calculate": "lowest Amount"}, "In order:\n- Date: 2026-03-25; Payee: Landlord"),
        ({"group_by": "month of Date", "calculate": "average Amount"}, "- 2026-03: -606.25"),
        ({"calculate": "total Cost"}, "no column 'Cost'. It has Date, Payee, Category, Amount."),
        ({"calculate": "total Payee"}, "holds no figures"),
        ({"where": ["Amount big"]}, "is no condition"),
    ],
)
def test_the_reply_says_what_was_computed_or_why_not(table, args, said):
    assert said in table(**args)


def test_what_is_ambiguous_or_unreadable_is_named(table):
    dates = "Day,n\n01/02/2026,1\n03/02/2026,n/a\n04/02/2026,2\n"
    assert "day or the month first" in table(dates, group_by="month of Day")
    assert "- 2026-02: 3" in table(dates, group_by="month of Day", date_order="dmy")
    assert "is 3, from 3 rows in bank.csv, without 1 cell such as 'n/a'" in table(
        dates, calculate="total n"
    )
    assert "mixes $ and €" in table("a,n\nx,$1\ny,€2\n", calculate="total n")


def test_saved_text_stays_text_and_nothing_is_overwritten(table, workspace):
    rows = "Who,n\n=1+1,-2\n@x,3\n"
    assert "Saved 2 rows as out.csv" in table(rows, sort_by="n descending", save_as="out")
    assert (workspace / "out.csv").read_text() == "Who,n\n'@x,3\n'=1+1,-2\n"
    table(rows, save_as="out.xlsx")
    saved = CalamineWorkbook.from_path(workspace / "out.xlsx").get_sheet_by_index(0).to_python()
    assert saved[1] == ["=1+1", -2]
    assert "exists already" in table(rows, save_as="out.csv")
    assert "holds more than that" in table(GERMAN, save_as="bank.csv")


def test_the_outline_offers_only_real_values_and_each_can_be_used(agent, table):
    table()
    asked = {"path": "bank.csv", "about": "spending over 10 at the cafe or the zoo in March"}
    conditions = json.loads(agent.act("outline", asked).result)["conditions"]
    assert {"Payee has cafe", "Date in March 2026", "Amount < -10"} <= set(conditions)
    assert not any("zoo" in each for each in conditions)
    for each in conditions:
        assert agent.act("table", {"path": "bank.csv", "where": [each]}).status == "done"


@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_figure_is_read_in_any_spelling(figure, marks):
    assert number(f"{figure:,}".translate(str.maketrans(",.", marks))) == figure


@given(st.text("0123456789.,-+() €'k", max_size=12), st.sampled_from(".,"))
def test_any_cell_is_a_number_or_is_not(cell, mark):
    assert isinstance(number(cell, mark), Decimal | None)


@pytest.mark.parametrize(
    ("rows", "args", "said"),
    [
        ("a,1\nb,2\nSubtotal,3\nTotal Fuel,4\nc,5\nTotal costs,12", {}, "is 12, from 4 rows"),
        ("a,$1.2k\nb,$500", {}, "mixes $ and $k"),
        ("a,1\nb,2\nc,4", {"top": 2, "sort_by": "n descending"}, "is 6, from the first 2"),
        ('a,"1.200,50"\nb,"20,00"', {"where": ["n > 1.000"]}, "is 1200.50, from 1 of"),
        ("a,1\nb,2", {"save_as": "bank.csv"}, "holds more than that"),
    ],
)
def test_a_total_is_never_silently_wrong(table, rows, args, said):
    assert said in table(f"What,n\n{rows}\n", calculate="total n", **args)


def test_a_table_that_is_sorted_in_place_keeps_its_cells_and_line_ends(table, workspace):
    table("Who,Phone\nb,+44 20 7946\na,\n", sort_by="Who", save_as="bank.csv")
    assert (workspace / "bank.csv").read_bytes() == b"Who,Phone\na,\nb,+44 20 7946\n"


def test_figures_are_read_as_spreadsheets_and_keyboards_write_them(table):
    for saved, said in [
        ("a,n\nx,1.250E+01\ny,1E+03\n", "is 1012.50, from 2 rows"),
        ("a,n\nx,－１２．５\ny,20\n", "is 7.50, from 2 rows in bank.csv."),
        ("a,n\n,kg\nx,1\ny,2\n", "is 3, from 2 rows in bank.csv.\nI left out the row of units"),
        ("a;n\nx;1.500\ny;2\n", "I took 1.500 for 1500."),
    ]:
        assert said in table(saved, calculate="total n")
    assert "day numbers" in table("Day,n\n46083,1\n", group_by="month of Day")


def test_a_workbook_may_hold_figures_as_text_and_on_a_later_sheet(agent, table):
    rows = [["price", "n", "weight"], ["1.200,50", "1.500 kg", 1.125], ["7,25", "2 kg", 2]]
    assert "is 1502 kg" in table(workbook(rows), "a.xlsx", calculate="total n")
    assert "is 3.125" in table(workbook(rows), "a.xlsx", calculate="total weight")
    assert "weight" in agent.act("outline", {"path": "a.xlsx"}).result
    assert "name Sheet2" in table(workbook(before="Read me"), "a.xlsx", calculate="total Amount")


def test_a_query_that_finds_nothing_cannot_empty_its_table(table):
    assert "would empty" in table("Who,n\na,1\n", where=["n > 5"], save_as="bank.csv")
