import io
import re
import zipfile

import openpyxl
import pytest
from openpyxl.drawing.image import Image
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, OneCellAnchor

from search.sources.catalog import read_path
from tests.helpers import photo, write, zipped

HEADER = ["SKU", "Name", "Photo"]
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
SHEET = "xl/worksheets/sheet1.xml"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


@pytest.fixture
def read(tmp_path):
    def run(book, change=lambda parts: None):
        book.save(file := io.BytesIO())
        with zipfile.ZipFile(file) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        change(parts)
        return read_path(write(tmp_path, {"a.xlsx": zipped(parts)}) / "a.xlsx")

    return run


def pictures(listing):
    return [(entry.product, entry.file.read().digest) for entry in listing.entries]


def test_every_sheet_of_products_is_read_whatever_size_it_declares(read):
    def declare_one_cell(parts):
        parts[SHEET] = re.sub(rb'dimension ref="[^"]*"', b'dimension ref="A1"', parts[SHEET])

    book = workbook(
        Notes=[HEADER, ["A", "Tea", "a.jpg"]],
        Nuts=[["Our nuts"], [], ["Photo", "SKU"], ["b.jpg", "B"]],
        Prices=[["SKU", "Price"], ["A", 1.1 + 2.2], ["C", 4.0]],
        Suppliers=[["ID", "Name"], [1, "Mill"]],
        Empty=[],
    )
    listing = read(book, declare_one_cell)
    assert [(one.product, one.attributes) for one in listing.entries + listing.without_picture] == [
        ("A", {"price": "3.3"}),
        ("B", {}),
        ("C", {"price": "4"}),
    ]
    assert listing.left_out == [
        "a.xlsx, sheet Suppliers: it has neither pictures nor the column 'SKU'"
    ]


def test_hidden_sheets_other_lists_and_empty_formulas_are_told(read):
    book = workbook(
        Old=[HEADER, ["A", "Old tea", "b.jpg"]],
        Now=[HEADER, ["A", '=A2&"!"', "a.jpg"]],
        Sales=[["SKU", "Price"], ["A", 1], ["A", 2]],
    )
    book["Old"].sheet_state, book.active = "hidden", 1
    listing = read(book)
    assert [(one.name, one.attributes, one.file.name) for one in listing.entries] == [
        ("", {}, "a.jpg")
    ]
    assert "is hidden" in listing.left_out[0]
    assert "does not seem to list these products" in listing.left_out[1]
    assert "without a saved result, which were read as empty: 1, such as B2" in listing.remarks[0]


@pytest.mark.parametrize(
    ("value", "pattern", "key"),
    [(1979.1, "0.00", "1979.10"), (12345, r"000\-000", "012-345"), (1.234, "0.0", "1.234")],
)
def test_a_key_is_read_as_its_format_shows_it(read, value, pattern, key):
    book = workbook(A=[HEADER, [value, "", "a.jpg"]])
    book["A"]["A2"].number_format = pattern
    assert read(book).entries[0].product == key


def test_a_number_too_long_for_a_spreadsheet_is_named_as_rounded(read):
    rows = [[5012345678900, "", "a.jpg"], [123456789012345000, "", "b.jpg"]]
    listing = read(workbook(A=[HEADER, *rows]))
    assert [entry.product for entry in listing.entries] == ["5012345678900"]
    assert "row 3: a spreadsheet has rounded the key" in listing.left_out[0]


def test_hyperlinks_and_merged_keys(read):
    rows = [
        ["A", "Tea", "see"],
        [None, None, '=HYPERLINK("https://s.test/2","see")'],
        ["B", "Nut", '=_xlfn.IMAGE("https://s.test/3")'],
    ]
    book = workbook(A=[HEADER, *rows])
    book["A"]["C2"].hyperlink, book["A"]["B2"].hyperlink = "https://s.test/1", "https://s.test/tea"
    book["A"].merge_cells("A2:A3")
    entries = read(book).entries
    assert [(one.product, one.file.label) for one in entries] == [
        (key, f"https://s.test/{number}") for number, key in enumerate("AAB", 1)
    ]
    assert (entries[0].name, entries[0].attributes) == ("Tea", {"url": "https://s.test/tea"})


def test_floating_pictures_belong_to_the_row_that_they_lie_in(read):
    book = workbook(A=[["Shop"], HEADER, ["A"], ["B"]])
    poking = OneCellAnchor(AnchorMarker(col=2, row=2, rowOff=14 * 12_700))
    for number, anchor in enumerate(["A1", "D3", "C3", poking, "C9"]):
        book["A"].add_image(Image(io.BytesIO(photo(number).data)), anchor)
    listing = read(book)
    assert pictures(listing) == [
        (key, photo(n).digest) for key, n in [("A", 2), ("A", 1), ("B", 3)]
    ]
    assert listing.left_out == ["a.xlsx, row 9: no sku"]
    assert "above the header is not imported: Shop, a picture" in listing.remarks[0]


def relations(*targets):
    listed = (f'<Relationship Id="r{n}" Target="{target}"/>' for n, target in enumerate(targets))
    return f"<Relationships>{''.join(listed)}</Relationships>"


EXCEL = {
    "xl/metadata.xml": '<m><futureMetadata><rvb i="1"/><rvb i="0"/></futureMetadata><valueMetadata>'
    '<bk><rc v="0"/></bk><bk><rc v="1"/></bk></valueMetadata></m>',
    "xl/richData/rdrichvalue.xml": '<d><rv s="0"><v>5</v><v>1</v></rv>'
    '<rv s="0"><v>5</v><v>0</v></rv></d>',
    "xl/richData/rdrichvaluestructure.xml": '<d><s><k n="CalcOrigin"/>'
    '<k n="_rvRel:LocalImageIdentifier"/></s></d>',
    "xl/richData/richValueRel.xml": f'<d xmlns:r="{RELATIONS}"><rel r:id="r0"/>'
    '<rel r:id="r1"/></d>',
    "xl/richData/_rels/richValueRel.xml.rels": relations("../media/1.jpg", "../media/2.jpg"),
}
WPS = {
    "xl/cellimages.xml": f'<d xmlns:r="{RELATIONS}"><pic><cNvPr name="ID_2"/>'
    '<blip r:embed="r1"/></pic>'
    '<pic><cNvPr name="ID_1"/><blip r:embed="r0"/></pic></d>',
    "xl/_rels/cellimages.xml.rels": relations("media/1.jpg", "media/2.jpg"),
}


@pytest.mark.parametrize(
    ("extra", "cell"),
    [
        (EXCEL, rb'<c r="\1" t="e" vm="\2"><v>#VALUE!</v></c>'),
        (WPS, rb'<c r="\1" t="str"><f>_xlfn.DISPIMG("ID_\2",1)</f><v>=DISPIMG</v></c>'),
    ],
    ids=["excel", "wps"],
)
def test_pictures_that_are_placed_in_cells(read, extra, cell):
    def place(parts):
        parts[SHEET] = re.sub(rb'<c r="(C\d)" t="n"><v>(\d)</v></c>', cell, parts[SHEET])
        parts |= extra | {f"xl/media/{n}.jpg": photo(n).data for n in (1, 2)}

    listing = read(workbook(A=[HEADER, ["A", "Tea", 1], ["B", "Nut", 2]]), place)
    assert pictures(listing) == [("A", photo(1).digest), ("B", photo(2).digest)]
