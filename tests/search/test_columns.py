"""Which column is taken for what, and that nothing is dropped in silence."""

import csv
import io
import json
import re
import unicodedata
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from search.errors import InputError
from search.sources.catalog import read_archive, read_path
from search.sources.choices import Choices, UnclearError
from search.sources.listing import BareLink, Link
from search.sources.products.cells import references
from tests.helpers import write, zipped


def read(table, files=(), **choices):
    archive = io.BytesIO(zipped({"a.csv": table, **dict.fromkeys(files, "x")}))
    return read_archive(archive, "shop.zip", Choices(**choices))


def roles(listing):
    return [column.role for column in listing.tables[0].columns]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("SKU,Name,Image URL\nA,Tea,a.jpg", "key name pictures"),
        (
            "Art.-Nr.,Titel,Bild 1,Bild 2,Preis (EUR)\nA,Tee,a.jpg,,2",
            "key name pictures pictures price",
        ),
        ("EAN,Photo,Photo credit,Photos\n1,a.jpg,Studio,3", "key pictures attribute attribute"),
        ("SKU,Product,Photo\nA,Tea,a.jpg", "key name pictures"),
        ("Part No,ID,Handle,Photo\nA,10,Oak,a.jpg", "key attribute attribute pictures"),
        ("Part No,Type,Photo\nA,External,a.jpg", "key attribute pictures"),
        ("ID,Name,Barcode,Image link\nA,Tea,1,a.jpg", "key name codes pictures"),
        ("sku,Price Buy,Retail price,Photo\nA,1,2,a.jpg", "key attribute price pictures"),
        ("Part No,Description,Front\nA,Hex bolt,a.jpg", "key name pictures"),
        ("sku,Otsikko,Otos,Viiva\nA,Musta tee,a.jpg,5012345678900", "key name pictures codes"),
        ("sku,name,url\nA,Tea,https://shop.test/a.jpg", "key name pictures"),
        ("sku,photo,url,logo\nA,a.jpg,https://shop.test/a,b.png", "key pictures link attribute"),
        (
            "sku,name,title,published,photo\nA,Tea,Dr,1999,a.jpg",
            "key name attribute attribute pictures",
        ),
        (
            "sku,parent,currency,active,image\nA,B,EUR,no,a.jpg",
            "key parent currency published pictures",
        ),
        ("product,image,note,plan\nA,a.jpg,Very good,b.png", "key pictures attribute attribute"),
    ],
)
def test_columns_are_known_by_their_titles_and_their_cells(table, expected):
    assert roles(read(table)) == expected.split()


@pytest.mark.parametrize(
    ("table", "option", "answer"),
    [
        ("Item no,Part no,Photo\nA,B,a.jpg", "key=TITLE", {"key": "part no"}),
        ("B,Tea,a.jpg\nC,Nut,b.jpg", "key=TITLE", {"key": "column 1"}),
        ("sku,Media\nB,https://shop.test/7", "pictures=Media", {"roles": {"media": "pictures"}}),
        ("sku,x,y,photo\nB,Black tea,From India,a.jpg", "name=TITLE", {"roles": {"x": "name"}}),
    ],
)
def test_what_is_unclear_is_asked(table, option, answer):
    with pytest.raises(UnclearError, match=f'--column "{option}"'):
        read(table)
    assert read(table, **answer).entries[0].product == "B"


def test_a_choice_takes_a_role_from_the_column_that_had_it():
    table = "sku,name,label,price,net,ref,image\nA,Tea,Chai,3,2,R1,a.jpg"
    chosen = {"label": "name", "net": "price", "sku": "ignored"}
    [entry] = read(table, key="ref", roles=chosen).entries
    assert (entry.product, entry.name) == ("R1", "Chai")
    assert entry.attributes == {"name": "Tea", "other price": "3", "price": "2"}
    assert read(table, key="name").entries[0].name == "Tea"


@pytest.mark.parametrize(
    "expected",
    [
        ["https://s.test/w_1,h_2/a.jpg", "http://s.test/b"],
        ["https://s.test/a.jpg?v=1", "//s.test/b.png?w=1,2"],
        ["my tea, front.jpg", "img/b c.PNG", "c.webp"],
    ],
)
@pytest.mark.parametrize("separator", [",", ", ", "|", " | ", ";", "\n", "\r\n", " "])
def test_several_pictures_in_a_cell(expected, separator):
    assert references(separator.join(expected)) == expected


@pytest.mark.parametrize(
    ("cell", "base_url", "expected"),
    [
        ("//s.test/a.jpg", "", BareLink("https://s.test/a.jpg")),
        ("cdn.s.test:8443/a.jpg", "", BareLink("https://cdn.s.test:8443/a.jpg")),
        ("img\\b.jpg", "https://s.test/media", Link("https://s.test/media/img/b.jpg")),
        ("/media/b.jpg", "https://s.test/media/", Link("https://s.test/media/b.jpg")),
    ],
)
def test_links_without_a_scheme_and_paths_under_an_address(cell, base_url, expected):
    [entry] = read(f"sku,image\nA,{cell}", base_url=base_url).entries
    assert (type(entry.file), entry.file) == (type(expected), expected)


@pytest.mark.parametrize("stored", ["NFC", "NFD"])
@pytest.mark.parametrize("written", ["NFC", "NFD"])
@pytest.mark.parametrize("cell", ["old.img/Äpfel.jpg", "OLD.IMG\\äpfel.JPG", "/old.img/Äpfel.jpg"])
def test_a_file_is_found_however_its_name_is_spelled(tmp_path, stored, written, cell):
    table = unicodedata.normalize(written, f"sku,image\nA,{cell}")
    name = unicodedata.normalize(stored, "old.img/Äpfel.jpg")
    write(tmp_path, {"a.csv": table, name: "x"})
    for listing in (read_path(tmp_path), read_path(tmp_path / "a.csv"), read(table, [name])):
        assert (listing.entries[0].file.read().data, listing.left_out) == (b"x", [])


def test_a_path_that_fits_one_file_elsewhere_is_told_and_one_that_fits_two_is_not_guessed():
    table = "sku,image\nA,C:\\Users\\shop\\img\\a.jpg\nB,b.jpg\nC,C.JPG"
    listing = read(table, ["img/a.jpg", "x/b.jpg", "y/b.jpg", "c.jpg", "C.jpg"])
    assert [entry.file.exists() for entry in listing.entries] == [True, False, False]
    assert (
        "found in another folder: 1, such as C:/Users/shop/img/a.jpg as img/a.jpg"
        in listing.remarks[0]
    )


@pytest.mark.parametrize("cell", ['["{}","{}"]', "a.jpg ({}),b (2).jpg ({})", "['{}', '{}']"])
def test_links_in_a_list_of_another_program(cell):
    links = ["https://s.test/a(1).jpg", "https://s.test/b"]
    assert references(cell.format(*links)) == links


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("ID,Type,Images,Parent\n1,variable,a.jpg,\n2,variation,b.jpg,id:1", ["1", "1"]),
        ("ID,Type,SKU,Images\n1,simple,,a.jpg\n2,simple,1,b.jpg", ["1", "sku:1"]),
        ("sku,base_image,configurable_variations\nS,a.jpg,\nA,,sku=S\nB,,sku=S", ["A", "B"]),
        ('sku,image\n"=""007""",a.jpg', ["007"]),
    ],
)
def test_keys_neither_merge_nor_split_products(table, expected):
    assert [entry.product for entry in read(table).entries] == expected


def test_rounded_numbers_are_named_and_merge_nothing():
    rows = [
        "5,01235E+12;a.jpg;",
        "5.01235E+12;b.jpg;",
        "1E5;c.jpg;5.01235E+12",
        "B;d.jpg;5012340000001",
    ]
    listing = read("\n".join(["sku;image;ean", *rows, "C;e.jpg;5012360000000"]))
    assert [(one.product, one.attributes) for one in listing.entries] == [
        ("1E5", {}),
        ("B", {"ean": "5012340000001"}),
        ("C", {}),
    ]
    assert ["a spreadsheet has rounded" in message for message in listing.left_out] == [True] * 4
    assert (listing.in_doubt, listing.spoilt) == ({""}, {"1E5": {"ean"}, "C": {"ean"}})


def test_a_huge_value_is_left_out_and_a_huge_header_refused():
    picture = f'<img src=""data:image/png;base64,{"A" * 3_000_000}"">'
    listing = read(
        f'Handle,Image Src,Tags,Body (HTML)\nA,a.jpg,{"x, " * 10**6!r},"Mild{picture}"'.replace(
            "'", '"'
        )
    )
    assert listing.entries[0].attributes == {"description": "Mild"}
    assert listing.left_out == [
        "a.csv, row 2: Tags is over the limit of 50,000 characters (product A)"
    ]
    with pytest.raises(InputError, match="over the limit of 2,000 columns"):
        read("sku,image," + ",".join(map(str, range(10**6))))


HEADERS = [
    "sku,name,category,image,size,ean,price,url,description,,Name",
    "Item no,Photo,Title,Colour,Colour,Parent,Currency",
    "Handle,Title,Type,Image Src,Variant Image,Variant SKU,Option1 Value,Body (HTML),Gift Card",
    "SKU,Name,Parent,Categories,Images,Tags,Attribute 1 value(s),In stock?,Short description",
    "sku,store_view_code,name,categories,base_image,additional_attributes,description,qty",
    "Reference #,Name *,Image URLs (x;y),Categories,Feature(Name:Value:Position),Summary,Ecotax",
    "id,title,product_type,product_type,image_link,additional_image_link,link,shipping",
]


@settings(max_examples=300)
@given(st.sampled_from(HEADERS), st.data())
def test_every_cell_is_imported_or_the_preview_says_that_it_is_not(header, data):
    titles, marks = header.split(","), (f"w{number}x" for number in count())
    rows = []
    for _ in range(data.draw(st.integers(1, 6))):
        width = len(titles) + data.draw(st.sampled_from([0, 0, 0, -2, 1]))
        row = [next(marks) if data.draw(st.booleans()) else "" for _ in range(width)]
        row[0] = data.draw(st.sampled_from(["A", "B", "C", ""]))
        if titles[2] == "Parent":
            row[2] = data.draw(st.sampled_from(["A", "B", "Z", "", ""]))
            row[4] = next(marks)
        rows.append(row)
    file, heading = io.StringIO(), next(marks)
    csv.writer(file).writerows([[heading], titles, *rows])

    listing = read(file.getvalue())
    products = listing.entries + listing.without_picture
    stored = json.dumps([(e.name, e.category, e.attributes, e.file.label) for e in products])
    told = "\n".join(listing.left_out + listing.remarks)
    told_rows = re.findall(r"\d+", " ".join(re.findall(r"row ([\d, ]+)", told)))
    ignored = "".join(re.findall("these columns are not imported: (.*)", told)).split(", ")
    assert heading in told
    for number, row in enumerate(rows, 3):
        is_left_out = f"(product {row[0]})" in told
        for title, cell in zip([*titles, None], row, strict=False):
            if cell.startswith("w") and title != "store_view_code" and not is_left_out:
                assert cell in stored or title in ignored or str(number) in told_rows, (cell, told)
