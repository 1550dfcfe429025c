import pytest
from PIL import Image, ImageOps

from mvweb.models import Catalog
from search.encoders.print_reader import PrintReader
from search.images import decode
from search.imaging import generated
from tests.helpers import as_photo, labelled, photo, saved, uploads, write
from tests.mvweb.shop import search

SIZES = [f"62{size:02}-{seal}" for size in range(10) for seal in ("2RS", "2RZ")]
BLANK = Image.new("RGB", (400, 300), (150, 130, 100))


@pytest.fixture
def store(mvweb, tmp_path):
    """Twenty bearings that share a picture, two look-alikes, and a few other things."""
    rows = [f"b{number},Bearing {size},,1-0.jpg" for number, size in enumerate(SIZES)]
    rows += ["HK-1010,Needle bearing,,2-0.jpg", "HK-1012,Needle bearing,,2-1.jpg"]
    rows += ["timer,Timer,XT555DR,3-0.jpg", "oil,Original,,4-0.jpg", "48213,Rag,,0-0.jpg"]
    rows += [f"chip{number},Chip LM2904N,,{number}-0.jpg" for number in (5, 6)]
    saved(tmp_path, [photo(2, 1), *(photo(number) for number in range(7))])
    write(tmp_path, {"a.csv": "\n".join(["product,name,mpn,image", *rows])})
    mvweb("ingest", tmp_path / "a.csv", "--catalog=store")
    return Catalog.objects.get()


def first(catalog, *photos, **options):
    found = search(catalog, photos, **options)
    return found.results[0].product.key, found.answer.verdict


def test_a_label_tells_twenty_twins_apart(store):
    for number, size in enumerate(SIZES):
        label = labelled(generated.snapshot(1, 50 + number), size, seed=number)
        assert first(store, label) == (f"b{number}", "match")
    assert first(store, labelled(generated.snapshot(1, 50), "6215-2RS"))[1] == "uncertain"


def test_a_label_beats_the_look_alike_and_may_have_a_photo_of_its_own(store, admin_client):
    on_the_other = labelled(generated.snapshot(2, 0), "HK-1O12")
    assert first(store, on_the_other) == ("HK-1012", "match")
    assert first(store, photo(1, 50), labelled(BLANK, "6203 2RS")) == ("b6", "match")
    page = admin_client.post("/search/", {"catalog": "store", "photos": uploads([on_the_other])})
    assert "the photo reads HK-1" in page.text
    assert "Read in the photo" in page.text


def test_the_number_of_an_absent_sibling_is_no_match(store):
    assert first(store, labelled(generated.snapshot(2, 0), "HK-1016"))[1] != "match"


def test_a_part_number_alone_finds_its_product_and_common_print_finds_none(store):
    assert first(store, labelled(BLANK, "P/N XT555DR")) == ("timer", "match")
    assert first(store, labelled(BLANK, "No. 48213")) == ("48213", "uncertain")
    assert first(store, labelled(BLANK, "XT555DR"), where=[("words", "bearing")])[0] != "timer"
    for text in ("ORIGINAL", "Bearing", "LM2904N"):
        found = search(store, [labelled(BLANK, text)])
        assert found.answer.read == (text,)
        assert not any(hit.printed for hit in found.answer.hits)


def test_a_quick_answer_reads_nothing_and_says_that_there_is_more(store):
    label = labelled(generated.snapshot(1, 50), SIZES[3])
    quick = search(store, [label], is_quick=True).answer
    assert (quick.doubt, quick.read, quick.is_provisional) == ("twins", (), True)


@pytest.mark.parametrize("turn", [0, 90, 180, 270, 35])
def test_print_is_read_at_any_angle_and_in_either_polarity(turn):
    image = decode(labelled(BLANK, "ATMEGA328P-PU")).rotate(turn, expand=True)
    for found in PrintReader().extract([as_photo(image), as_photo(ImageOps.invert(image))]):
        assert [line.text.strip() for line in found.lines] == ["ATMEGA328P-PU"]


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000)])
def test_a_sliver_has_no_print(size):
    assert PrintReader().extract([as_photo(Image.new("RGB", size))])[0].lines == []
