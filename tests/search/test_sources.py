import gzip
import io
import unicodedata

import openpyxl
import pytest

from search.errors import InputError
from search.sources.catalog import read_archive, read_path
from search.sources.choices import Choices
from search.sources.files import local_file
from search.sources.queries import read_queries
from tests.helpers import photo, write, zipped

CLEAN = "product,category,image\n007,Crème,img/a.jpg\n007,Crème,img/b.jpg\n"
ROWS = [("007", "Crème", "img/a.jpg"), ("007", "Crème", "img/b.jpg")]


def listed(listing):
    return [(entry.product, entry.category, entry.file.name) for entry in listing.entries]


def from_zip(files):
    return read_archive(io.BytesIO(zipped(files)), "shop.zip")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a/1.jpg", "b/1.JPG"], [("a", ""), ("b", "")]),
        (["a/1.jpg", "a/2.jpg"], [("a", ""), ("a", "")]),
        (["x/a/1.jpg", "y/b/1.jpg"], [("a", "x"), ("b", "y")]),
        (["wrap/a/1.jpg", "wrap/b/1.jpg"], [("a", ""), ("b", "")]),
        (["wrap/x/a/1.jpg", "wrap/y/b/1.jpg"], [("a", "x"), ("b", "y")]),
        (["Fruit/a/1.jpg", "Fruit/b/1.jpg"], [("a", "Fruit"), ("b", "Fruit")]),
        (["Photos May/a/1.jpg", "Photos May/b/1.jpg"], [("a", ""), ("b", "")]),
        (["photos/A1.jpg", "photos/B2.jpg"], [("A1", ""), ("B2", "")]),
        (["back/A.jpg", "back/B.jpg", "front/A.jpg"], [("A", ""), ("B", ""), ("A", "")]),
        (["Lime/back.jpg", "Lime/front.jpg"], [("Lime", "")] * 2),
        (["Lime/a.jpg", "Lime/details/1.jpg"], [("Lime", "")] * 2),
        (["Lime/1.jpg", "Lime/cut/1.jpg", "Pear/1.jpg"], [*[("Lime", "")] * 2, ("Pear", "")]),
        (["x/Lime/1.jpg", "x/Lime/details/1.jpg"], [("Lime", "x")] * 2),
        (["a/back/1.jpg", "a/front/1.jpg", "b/photos/1.jpg"], [("a", ""), ("a", ""), ("b", "")]),
        (["x/Kiwi/1.jpg", "x/lime.jpg"], [("Kiwi", "x"), ("lime", "x")]),
        (["x/Top/1.jpg", "y/Bottom/1.jpg"], [("Top", "x"), ("Bottom", "y")]),
        (["hats/red/1.jpg", "shoes/red/1.jpg"], [("hats/red", "hats"), ("shoes/red", "shoes")]),
        (["a/1.jpg", "__MACOSX/a/._1.jpg", "a/.DS_Store", "a/Thumbs.db"], [("a", "")]),
        ([unicodedata.normalize("NFD", "é蜡烛/1.jpg")], [("é蜡烛", "")]),
        (["lamp.jpg", "vase.png"], [("lamp", ""), ("vase", "")]),
        (["A1-back.jpg", "A1_1.jpg", "A1_2.jpg", "B2_1.jpg"], [*[("A1", "")] * 3, ("B2", "")]),
        (["all/A_1.jpg", "all/A_2.jpg", "all/B_1.jpg"], [("A", ""), ("A", ""), ("B", "")]),
        (["B01.MAIN.jpg", "B01.PT01.jpg", "B01.SWCH.jpg"], [("B01", ""), ("B01", "")]),
        (["M6-20.jpg", "M6-25.jpg"], [("M6-20", ""), ("M6-25", "")]),
        (
            ["001.ak47/001_0001.jpg", "001.ak47/RENAME2", "257.clutter/257_0001.jpg"],
            [("001_0001", "001.ak47")],
        ),
    ],
)
def test_folders_and_zips_group_alike(tmp_path, names, expected):
    files = dict.fromkeys(names, b"x")
    for listing in (read_path(write(tmp_path, files)), from_zip(files)):
        assert [row[:2] for row in listed(listing)] == expected
        assert all(entry.file.read().data == b"x" for entry in listing.entries)


def as_xlsx():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in [("Product", "Category", "Image"), *((7, *row[1:]) for row in ROWS)]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).number_format = "000"
    book.save(buffer)
    return buffer.getvalue()


SAVED_FORMS = {
    "clean.csv": CLEAN,
    "semicolons.csv": CLEAN.replace(",", ";"),
    "bom-crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title.csv": "Our products,,\n\n" + CLEAN,
    "empty-rows.csv": CLEAN.replace("\n", "\n,,\n\n"),
    "case.csv": CLEAN.replace("product,category,image", " SKU, Category ,IMAGE"),
    "backslashes.csv": CLEAN.replace("/", "\\"),
    "windows.csv": CLEAN.encode("cp1252"),
    "unicode.tsv": CLEAN.replace(",", "\t").encode("utf-16"),
    "book.xlsx": as_xlsx(),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "hint.csv": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "pasted.csv": CLEAN.replace("a.jpg\n", "a.jpg\nproduct,category,image\n"),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_a_table_as_people_save_it_equals_the_clean_one(tmp_path, name):
    listing = read_path(write(tmp_path, {name: SAVED_FORMS[name]}) / name)
    assert (listed(listing), listing.left_out) == (ROWS, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["A™®", "Café 5 €", "Größe", "½ inch", "Åsa", "Crème", "Piña"])
def test_a_tiny_table_is_read_as_written(name, encoding):
    listing = from_zip({"a.csv": f"product,name,image\nA1,{name},a.jpg\n".encode(encoding)})
    assert [entry.name for entry in listing.entries] == [name]


@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_quoted_cells_may_hold_and_end_in_line_breaks(ending):
    table = (
        f'product,image,name,note\na,a.jpg,"Nut\nM6"\nb,b.jpg,Bolt,"one\n"\nc,c.jpg,,"\n"{ending}'
    )
    listing = from_zip({"a.csv": table})
    assert [(one.product, one.name, one.attributes) for one in listing.entries] == [
        ("a", "Nut\nM6", {}),
        ("b", "Bolt", {"note": "one"}),
        ("c", "", {}),
    ]
    assert not listing.left_out


@pytest.mark.parametrize("rest", ["", "\n", '\nb,b.jpg,"Nut"\nc,c.jpg,Pin\n'])
def test_an_open_quote_is_noticed_wherever_it_ends(rest):
    listing = from_zip({"a.csv": f'product,image,name\na,a.jpg,"6 inch{rest}'})
    assert (listing.in_doubt, "quotation mark" in listing.left_out[0]) == ({""}, True)


def test_bad_rows_are_left_out_by_number_and_other_columns_are_attributes():
    table = "product,image,Size,name\na,a.jpg,M6,Bolt\n,b.jpg\nc,,,Pin\nd,d.jpg,1,5,Nut\nTotal,,3\n"
    listing = from_zip({"shop/list.csv": table})
    [entry] = listing.entries
    assert (entry.name, entry.attributes, entry.file.name) == ("Bolt", {"size": "M6"}, "shop/a.jpg")
    assert [one.product for one in listing.without_picture] == ["c"]
    assert listing.left_out == [
        "shop/list.csv, row 3: no product",
        "shop/list.csv, row 5: more cells than the header has columns",
        "shop/list.csv, row 6: neither a name nor a picture (product Total)",
    ]


def test_a_manifest_in_an_archive_cannot_read_outside_it(tmp_path):
    outside = write(tmp_path, {"outside.jpg": b"x"}) / "outside.jpg"
    listing = from_zip({"list.csv": f"product,image\na,{outside}\nb,../../..{outside}\n"})
    assert len(listing.entries) == 2
    for entry in listing.entries:
        with pytest.raises(InputError, match=r"no such file in shop\.zip"):
            entry.file.read()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "title,photo\nx,y", "tells its products apart.*--column .key=TITLE"),
        ("a.csv", "sku,sku,image\nx,y,z", "could be 'sku', 'sku .2.'"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "save it as xlsx or CSV"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "ended before"),
        ("a.csv", "," * 3000 + "x", "over the limit of 2,000 columns"),
        ("a.zip", zipped({"a/1.jpg": "x"})[:-30], "cut short"),
        ("a.zip", zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "several manifests"),
        ("a.xml", "<rss><item>", "not readable XML"),
        ("a.xlsx", "text", "not a readable xlsx"),
    ],
    ids=range(9),
)
def test_unusable_sources_are_explained(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_path(write(tmp_path, {name: content}) / name)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Молоко пастеризованное", "cp1251"), ("Mleko świeże", "cp1250"), ("新鲜全脂牛奶", "gb18030")],
)
def test_a_code_page_is_recognised_shown_and_can_be_overruled(tmp_path, name, encoding):
    table = write(tmp_path, {"a.csv": f"sku;name;image\r\nA1;{name};a.jpg".encode(encoding)})
    listing = read_path(table / "a.csv")
    [(choice, value, sentence)] = listing.guesses
    assert (listing.entries[0].name, choice, value) == (name, "encoding", encoding)
    assert name in sentence
    overruled = read_path(table / "a.csv", Choices(encoding="latin-1"))
    assert overruled.entries[0].name == name.encode(encoding).decode("latin-1")


def test_a_remembered_encoding_does_not_garble_unicode(tmp_path):
    listing = read_path(write(tmp_path, {"a.csv": CLEAN}), Choices(encoding="cp1251"))
    assert (listed(listing), listing.guesses) == (ROWS, [])


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Сметана", "cp866"), ("Smørbrød", "cp850"), ("新鲜全脂牛奶", "gbk"), ("Crème", "utf-8")],
)
def test_names_in_a_zip_from_any_system(name, encoding):
    stand_in = "x" * len(name.encode(encoding))
    data = zipped({f"{stand_in}/1.jpg": "1"}).replace(stand_in.encode(), name.encode(encoding))
    for choices in (Choices(), Choices(encoding=encoding), Choices(name_encoding=encoding)):
        listing = read_archive(io.BytesIO(data), "a.zip", choices)
        assert listed(listing) == [(name, "", f"{name}/1.jpg")]
        assert (listing.guesses[0].choice == "name_encoding") == (encoding != "utf-8")


def test_a_zip_of_one_products_sides_is_that_product():
    sides = io.BytesIO(zipped({"front.jpg": "1", "back.jpg": "2", "IMG_0042.jpg": "3"}))
    assert {entry.product for entry in read_archive(sides, "Lime.zip").entries} == {"Lime"}
    assert len({row[0] for row in listed(read_archive(sides, "", Choices(grouping="file")))}) == 3


def test_the_meaning_of_a_single_top_folder_is_told_and_can_be_chosen(tmp_path):
    write(tmp_path, {"Fruit/Lime/1.jpg": "1"})
    assert read_path(tmp_path).guesses[0][:2] == ("top_folder", "category")
    assert read_path(tmp_path, Choices(top_folder="wrapping")).entries[0].category == ""


def test_a_picture_counts_whatever_its_extension():
    files = {"A_1.jpe": photo(1).data, "A_2.dat": photo(2).data, "B": photo(3).data, "x.pdf": "x"}
    entries = from_zip(files).entries
    assert [(one.product, one.is_stray) for one in entries] == [
        *[("A", False)] * 2,
        ("B", False),
        ("x", True),
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause", "in_doubt"),
    [
        ("prices.xlsx", "text", "not a readable xlsx", {""}),
        ("meta.xml", "<a><b>", "not readable XML", set()),
        ("readme.txt", "Hello, these are our photos", "tells its products apart", set()),
        ("notes.txt", "The main photo is always 1.jpg", "tells its products apart", set()),
        ("other.csv", "sku,name\nZ9,Nut", "can be imported by itself", set()),
        ("more.zip", "PK", "unpack it first", set()),
    ],
)
def test_a_side_file_is_reported_and_blocks_nothing(name, content, cause, in_doubt):
    listing = from_zip({"a/1.jpg": "1", name: content})
    assert (listed(listing), listing.in_doubt) == ([("a", "", "a/1.jpg")], in_doubt)
    assert [name in message and cause in message for message in listing.left_out] == [True]


def test_side_tables_tell_loose_pictures_apart():
    tables = {"a.csv": "sku,price\nA-1,2\n", "b.csv": "sku,name\nA-1,Nut\nA-2,Pin\n"}
    listing = from_zip({"x/a-1.jpg": "1", "x/A-2.jpg": "2"} | tables)
    assert sorted(entry.product for entry in listing.entries) == ["A-1", "A-2"]
    assert (len(listing.without_picture), listing.left_out) == (3, [])


def test_pictures_that_the_table_does_not_name_are_reported():
    listing = from_zip({"list.csv": CLEAN, "IMG/A.JPG": "1", "img/b.jpg": "2", "img/c.jpg": "3"})
    assert listing.left_out == ["img/c.jpg: list.csv does not name it"]


def test_rows_with_one_name_are_one_query(tmp_path):
    write(tmp_path, {"q.csv": "query,image\nb,1.jpg\na,2.jpg\nb,3.jpg", "no.csv": "query,image\n"})
    queries = read_queries(local_file(tmp_path / "q.csv"))
    assert [(query.name, len(query.photos)) for query in queries] == [("b", 2), ("a", 1)]
    with pytest.raises(InputError, match="no rows"):
        read_queries(local_file(tmp_path / "no.csv"))
