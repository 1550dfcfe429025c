import pytest

from search.images import decode
from search.imaging.crops import cut_polygon
from search.sources.catalog import read_path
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
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_product(tmp_path, name):
    folder = write(tmp_path, {name: EXPORTS[name]})
    for listing in (read_path(folder / name), read_path(folder)):
        assert not listing.left_out
        assert [
            (one.product, one.name, one.category, one.attributes["size"], one.file.label)
            for one in listing.entries
        ] == [("tee", "Tee", "Tops", "S, M", url) for url in (A, B)]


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
