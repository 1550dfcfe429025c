import csv
import io

import pytest

from search.images import decode
from search.imaging.crops import cut_polygon
from search.sources.catalog import read_path
from search.sources.choices import Choices
from tests.helpers import photo, write

A, B = "https://shop.test/w_1,h_2/a.jpg", "https://shop.test/b.jpg?v=1"
RSS = f"""<?xml version="1.0"?><rss xmlns:g="http://base.google.com/ns/1.0"><channel><item>
<g:id>tee</g:id><title>Tee</title><g:product_type>Tops</g:product_type><g:size>S, M</g:size>
<g:image_link>{A}</g:image_link><g:additional_image_link>{B}</g:additional_image_link>
<g:additional_image_link>{A}</g:additional_image_link></item></channel></rss>"""
EXPORTS = {
    "older.csv": f"""Handle,Title,Body (HTML),Type,Option1 Name,Option1 Value,Image Src,\
Image Position,Variant Image
tee,Tee,"two\nlines",Tops,Size,S,{B},2,
tee,,,,,M,,,{B}
tee,,,,,,"{A}",1,
""",
    "newer.csv": f"""Title,URL handle,Type,Option1 name,Option1 value,Product image URL,\
Image position,Variant image URL
Tee,tee,Tops,Size,S,"{A}",1,"{A}"
,tee,,,M,,,{B}
""",
    "woo.csv": f"""ID,Type,SKU,Name,Categories,Images,Parent,Attribute 1 name,Attribute 1 value(s)
1,variable,tee,Tee,Tops,"{A}, {B}",,Size,"S, M"
2,variation,,Tee - S,,{B},tee,Size,S
3,variation,,Tee - M,,,id:1,Size,M
""",
    "feed.txt": f"id\ttitle\tproduct type\tsize\timage link\tadditional image link\n"
    f"tee\tTee\tTops\tS, M\t{A}\t{B},{A}",
    "feed.xml": RSS,
    "woo-german.csv": f"""ID,Typ,Artikelnummer,Name,Kategorien,Bilder,Übergeordnetes Produkt,\
Attribut 1 Name,Attribut 1 Wert(e),Attribut 1 Sichtbar
2,variation,,Tee - S,,{B},tee,Size,S,
1,variable,tee,Tee,Tops,"{A}",,Size,"S, M",1
""",
    "woo-finnish.csv": f"""Tunnus,Tyyppi,Tunnuskoodi,Otsikko,Julkaistu,Normaali,Osastot,Otokset,\
Ylempi,Lataus 1 tunnus,Lataus 1 nimi,Lataus 1 osoite,Määre 1 nimi,Määre 1 arvot
1,variable,tee-1,Tee,1,,Tops,"{A}",,7,Manual,https://shop.test/a.pdf,Size,"S, M"
2,variation,tee-2,Tee - S,1,"9,90",,{B},tee-1,,,,Size,S
""",
    "magento.csv": f"""sku,store_view_code,product_type,categories,name,base_image,small_image,\
additional_attributes,additional_images,configurable_variations
tee,fr,configurable,,Maillot,,,,,
tee-s,,simple,,Tee S,{B},no_selection,size=S,,
tee,,configurable,"Default Category,Default Category/Tops",Tee,"{A}",,,"{A},{B}",\
"sku=tee-s,size=S|sku=tee-m,size=M"
""",
    "prestashop.csv": f"""Product ID;Active (0/1);Name *;Categories (x,y,z...);Reference #;\
Image URLs (x,y,z...);Feature(Name:Value:Position)
;1;Tee;Tops;tee;{A},{B};Size:S:1,Size:M:2
""",
    "own.csv": f"""Item No.,Product name,Product type,Size,Photo 1,Photo 2
tee,Tee,Tops,S,"{A}",
tee,,,M,,{B}
""",
    "untitled.csv": f"""Artikelnummer;Bezeichnung;Warengruppe;Size;Ansicht;Noch eine
tee;Tee;Tops;S, M;{A};{B}
""",
}


def resaved(text, separator=",", ending="\n", above=(), title=str, encoding="utf-8"):
    own = max(",;\t", key=text.partition("\n")[0].count)
    header, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=own)
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator=ending)
    gaps = [[""] * len(header)] if above else []
    writer.writerows([*above, map(title, header), *(one for row in rows for one in (row, *gaps))])
    return file.getvalue().encode(encoding)


def described(listing):
    return [
        (one.product, one.name, one.category, one.attributes, one.file.label)
        for one in listing.entries
    ]


def product_of(tmp_path, text, name="a.csv"):
    entry = read_path(write(tmp_path, {name: text}) / name).entries[0]
    return {"name": entry.name, "category": entry.category, **entry.attributes}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_product(tmp_path, name):
    folder = write(tmp_path, {name: EXPORTS[name]})
    for listing in (read_path(folder / name), read_path(folder)):
        assert not listing.left_out
        assert [
            (one.product[:3], one.name, one.category, one.attributes["size"], one.file.label)
            for one in listing.entries
        ] == [("tee", "Tee", "Tops", "S, M", url) for url in (A, B)]


@pytest.mark.parametrize("name", sorted(EXPORTS.keys() - {"feed.xml"}))
@pytest.mark.parametrize(
    "form",
    [
        {"separator": ";", "ending": "\r\n", "encoding": "cp1252"},
        {"separator": "\t", "encoding": "utf-16", "title": str.upper},
        {"separator": "|", "title": lambda title: f" {title.lower()} "},
        {"above": [["Products", "", ""], [], ["Exported", "1 May"]], "encoding": "utf-8-sig"},
    ],
    ids=["windows", "unicode-text", "bars", "title"],
)
def test_an_export_as_a_spreadsheet_saves_it_equals_the_clean_one(tmp_path, name, form):
    write(tmp_path, {name: EXPORTS[name], "saved.csv": resaved(EXPORTS[name], **form)})
    clean, saved = read_path(tmp_path / name), read_path(tmp_path / "saved.csv")
    assert (described(saved), saved.kind, saved.left_out) == (described(clean), clean.kind, [])


def test_an_option_is_not_taken_for_the_price_or_the_status(tmp_path):
    table = """Handle,Image Src,Variant Price,Option1 Name,Option1 Value,Option2 Name,Option2 Value
card,a.jpg,25.00,Price,Budget,Status,Draft"""
    assert product_of(tmp_path, table) == {
        "name": "",
        "category": "",
        "price": "25.00",
        "other price": "Budget",
        "other status": "Draft",
    }


def test_a_prestashop_feature_keeps_the_colons_of_its_value(tmp_path):
    table = """Product ID;Image URLs (x,y,z...);Feature(Name:Value:Position)
1;a.jpg;Care:Note: wash cold:1:0,Length:120:2"""
    found = product_of(tmp_path, table)
    assert (found["care"], found["length"]) == ("Note: wash cold", "120")


@pytest.mark.parametrize("title", ["Barcodes", "Variant Barcodes", "Variant Barcode"])
def test_shopify_lists_barcodes_with_their_kinds(tmp_path, title):
    table = f"""URL handle,{title},Description,Status,Product image URL,Option1 name,Option1 value,\
Fabric (product.metafields.shopify.fabric)
tea,ean:5012345678900; upc:012345678905,<p>Mild &amp; dry</p><p>20 bags</p>,draft,a.jpg,Title,\
Default Title,silk; wool
tea,'0799439112766.0
"""
    assert product_of(tmp_path, table) == {
        "name": "",
        "category": "",
        "barcode": "5012345678900, 012345678905, 0799439112766",
        "fabric": "silk, wool",
        "description": "Mild & dry\n20 bags",
        "status": "draft",
    }


def test_woocommerce_escapes_are_undone_and_variations_give_the_price(tmp_path):
    table = r"""ID,Type,SKU,Name,Published,Description,Regular price,Categories,Images,Parent,\
Attribute 1 name,Attribute 1 value(s)
1,variable,,'+Fizz &amp; Co,'-1,a\nb\\n,,"Sale, Cold\, wet, Cold\, wet > Cans",\
a.jpg,,Size,"'-0\,3 l, 1\,5 l"
2,variation,F2,,,,"1,20",,,id:1,Size,"1\,5 l"
""".replace("\\\n", "")
    assert product_of(tmp_path, table) == {
        "name": "+Fizz & Co",
        "category": "Cold, wet > Cans",
        "categories": "Cold, wet > Cans | Sale",
        "size": "-0,3 l, 1,5 l",
        "description": "a\nb\\n",
        "published": "no",
        "sku": "F2",
        "price": "1,20",
    }


@pytest.mark.parametrize("without", [(), (3,), (3, 16)])
def test_a_full_woocommerce_export_is_read_by_its_order_in_any_language(tmp_path, without):
    titles = [f"λ{chr(945 + at % 17)}{chr(945 + at // 17)}" for at in range(40)]
    titles[3], titles[19:23] = "GTIN ή EAN", [f"μ{unit} ({unit})" for unit in "abcd"]
    filled = {0: "9", 1: "simple", 2: "T1", 4: "Tea", 5: "1", 15: "40", 25: "2", 26: "3"}
    row = [(filled | {27: "Hot", 28: "mild", 30: "a.jpg"}).get(at, "") for at in range(40)]
    lines = (",".join(line[at] for at in range(40) if at not in without) for line in (titles, row))
    assert product_of(tmp_path, "\n".join(lines)) == {
        **{"name": "Tea", "category": "Hot", "sku": "T1", "tags": "mild"},
        **{"price": "3", "sale price": "2", "published": "yes"},
    }


@pytest.mark.parametrize(
    "pairs",
    ["ean=96385074,note=a, b,use=in|out", 'ean=""96385074"",note=""a, b"",use=""in""|""out""'],
)
def test_magento_attributes_with_and_without_quotes(tmp_path, pairs):
    table = f"""sku,categories,price,product_online,base_image,additional_attributes
T1,"Root/Hot\\/Cold/Tea, loose",1.500000,2,/t/e/a.jpg,"{pairs}"
"""
    assert product_of(tmp_path, table) == {
        **{"name": "", "category": "Hot/Cold > Tea, loose", "sku": "T1", "price": "1.50"},
        **{"ean": "96385074", "note": "a, b", "use": "in, out", "published": "no"},
    }
    listing = read_path(tmp_path / "a.csv", Choices(base_url="https://shop.test/"))
    assert listing.entries[0].file.label == "https://shop.test/media/catalog/product/t/e/a.jpg"


def test_a_price_among_magentos_variations_is_the_products_price(tmp_path):
    table = f"""sku,product_type,base_image,configurable_variations
tee,configurable,"{A}","sku=tee-s,size=S,price=9.50|sku=tee-m,size=M,price=9.50"
"""
    product = product_of(tmp_path, table)
    assert (product["price"], product["size"]) == ("9.50", "S, M")


def test_prestashop_combinations_and_its_translated_list(tmp_path):
    combinations = """Product ID*;Attribute (Name:Type:Position)*;Value (Value:Position)*;\
Reference;EAN-13;Image URLs (x,y,z...)
7;Color:color:0, Disk:select:1;Blue:0, 16GB:1;R1;5012345678900;a.jpg
7;Color:color:0, Disk:select:1;Red:0, 16GB:1;R2;;
"""
    assert product_of(tmp_path, combinations) == {
        **{"name": "", "category": "", "sku": "R1, R2", "barcode": "5012345678900"},
        **{"color": "Blue, Red", "disk": "16GB"},
    }
    french = "Product ID;Image;Nom;Référence;Catégorie;Montant TTC\n7;a.jpg;Thé;R1;Chaud;2,40"
    assert product_of(tmp_path, french) == {
        **{"name": "Thé", "category": "Chaud", "référence": "R1", "montant ttc": "2,40"}
    }


@pytest.mark.parametrize(
    ("cell", "categories"),
    [
        ("Home > Mugs, Sale > May", "Home > Mugs | Sale > May"),
        ('"Pots, pans","Sale"', "Pots, pans | Sale"),
        ("Food, Drink > Tea", None),
    ],
)
def test_merchant_product_types_are_several_categories(tmp_path, cell, categories):
    text = product_of(tmp_path, f"id\tproduct_type\timage_link\n1\t{cell}\t{B}", "a.txt")
    paths = (categories or cell).split(" | ")
    elements = "".join(f"<g:product_type>{path}</g:product_type>" for path in paths)
    xml = product_of(
        tmp_path, RSS.replace("<g:product_type>Tops</g:product_type>", elements), "a.xml"
    )
    for product in (text, xml):
        assert (product["category"], product.get("categories")) == (paths[0], categories)


def test_a_vision_list_has_labels_and_crops_from_a_copy_of_its_bucket(tmp_path):
    rows = [
        'gs://b/1.jpg,i1,set,007,apparel-v2,Shoe,"colour=red,colour=blue","10,20,110,70"',
        'gs://b/2.jpg,i2,set,007,apparel-v2,,,"0.0,0.0,0.5,0.0,0.5,0.25"',
        "gs://b/2.jpg,i3,set,008,apparel-v2,,,left",
    ]
    files = {"list.csv": "\n".join(rows), "b/1.jpg": photo(1).data, "2.jpg": photo(2).data}
    listing = read_path(write(tmp_path, files))
    assert listing.entries[0].attributes == {"colour": "red, blue"}
    sizes = [decode(cut_polygon(one.file.read(), one.polygon)).size for one in listing.entries]
    assert sizes == [(100, 50), (192, 96)]
    assert listing.left_out == [
        "list.csv, row 3: the polygon is not pairs of numbers (product 008)"
    ]


def test_stanford_online_products(tmp_path):
    text = (
        "image_id class_id super_class_id path\n1 7 1 fan_final/1_0.JPG\n2 7 1 fan_final/1_1.JPG\n"
    )
    write(tmp_path, {"Ebay_info.txt": text, "Ebay_train.txt": text, "fan_final.txt": "x"})
    for source in (tmp_path, tmp_path / "Ebay_train.txt"):
        assert [(one.product, one.category) for one in read_path(source).entries] == [
            ("7", "fan")
        ] * 2


@pytest.mark.real
def test_the_grocery_store_dataset_gives_no_test_photo(data):
    entries = read_path(data / "grocery").entries
    assert (len(entries), len({one.product for one in entries})) == (2640 + 81, 81)
    assert all(one.file.exists() and "test/" not in one.file.name for one in entries)
