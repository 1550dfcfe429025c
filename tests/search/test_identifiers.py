import pytest
import zxingcpp
from hypothesis import given
from hypothesis import strategies as st

from search.identifiers.code_forms import comparable
from search.identifiers.phrases import phrases, squeezed
from search.identifiers.register import Identity, Register


def holders(stored, scanned):
    identities = {number: Identity(codes=[comparable(code)]) for number, code in enumerate(stored)}
    return [stored[number] for number in Register(identities).by_code(scanned)]


@pytest.mark.parametrize(
    ("stored", "scanned"),
    [
        ("036000291452", "0036000291452"),
        ("36000291452", "0036000291452"),
        ("03600029145", "0036000291452"),
        ("400638133393", "4006381333931"),
        ("4 006381 333931", "4006381333931"),
        ("04252614", "0042100005264"),
        ("4252614", "0042100005264"),
        ("042100005264", "0042100005264"),
        ("96385074", "(01)00000096385074"),
        ("0306406152", "9780306406157"),
        ("306406152", "9780306406157"),
        ("0-8044-2957-X", "9780804429573"),
        ("978-0-306-40615-7", "9780306406157"),
        ("0317-8471", "9770317847001"),
        ("4006381333931", "14006381333938"),
        ("2312345000002", "2312345004826"),
        ("2312345000000", "2312345004826"),
        ("2312345", "2312345004826"),
        ("212345000007", "0212345603994"),
        ("4006381333931", "(10)AB12(17)261231(01)04006381333931"),
        ("4006381333931", "(02)04006381333931(37)12"),
        ("4006381333931", "https://id.example/01/04006381333931/10/AB12"),
        ("XT555DR", "(10)AB12(240)XT555DR"),
        ("XT555DR", "[)>␞06␝P000-1234-ND␝1PXT555DR␝Q25␞␄"),
        ("000-1234-ND", "[)>␞06␝P000-1234-ND␝1PXT555DR␝Q25␞␄"),
        ("XT555DR", "1PXT555DR"),
    ],
)
def test_the_forms_of_one_code(stored, scanned):
    assert holders([stored, "5901234123457"], scanned) == [stored]


@pytest.mark.parametrize(
    ("stored", "scanned"),
    [
        ("2312346000001", "2312345004826"),
        # A shop's running numbers begin alike, and hold no weight.
        ("2000000000015", "2000000000022"),
        ("25", "[)>␞06␝1PXT555DR␝Q25␞␄"),
        ("12", "P12"),
        ("4006381333931", "(10)4006381333931"),
    ],
)
def test_codes_that_only_look_related(stored, scanned):
    assert holders([stored], scanned) == []


def test_the_exact_code_beats_a_related_one():
    assert holders(["4006381333931", "14006381333938"], "14006381333938") == ["14006381333938"]
    label = "[)>␞06␝P000-1234-ND␝1PXT555DR␞␄"
    assert holders(["000-1234-ND", "XT555DR"], label) == ["XT555DR"]


@given(st.integers(1, 999_999))
def test_a_short_upc_is_found_by_what_zxing_makes_of_it(digits):
    try:
        image = zxingcpp.create_barcode(f"{digits:07}", zxingcpp.UPCE).to_image(scale=2)
    except ValueError:  # Some runs of zeros have another short form.
        return
    [code] = zxingcpp.read_barcodes(image)
    assert holders([code.extra["UPCE"]], code.text) == [code.extra["UPCE"]]


def numbered(identities, text):
    register = Register(dict(enumerate(identities)))
    return {product for phrase in phrases(text) for product in register.by_number(phrase)}


@pytest.mark.parametrize(
    ("text", "products"),
    [
        ("SKF 6205-2RS C3", {0}),
        ("62O5 2R5", {0}),
        ("P/N:6204-2RS", {1}),
        ("16205-2RS", set()),
        ("Bearing", set()),
        ("500 ml", set()),
        ("Best before 2027", set()),
        ("Art.-Nr.1395", {2}),
        ("13.95", set()),
        ("4 006381 333931", {2}),
        ("LM293", {3, 4}),
    ],
)
def test_part_numbers(text, products):
    identities = [
        Identity("a", "Bearing 6205-2RS"),
        Identity("6204-2RS", "Bearing"),
        Identity("1395", "Oil 2027 500ml", [comparable("4006381333931")]),
        Identity("b", "Comparator (LM293), DIP"),
        Identity("c", "", ["lm293"]),
    ]
    assert numbered(identities, text) == products


words = st.lists(st.text("A1o0-. \n", max_size=7), max_size=3).map(" ".join)


@given(st.lists(st.tuples(words, words), max_size=6), st.data())
def test_the_scan_of_all_texts_finds_what_a_loop_over_the_products_does(texts, data):
    register = Register({10 + row: Identity(*pair) for row, pair in enumerate(texts)})
    for phrase in phrases(data.draw(st.sampled_from(["", *(name for _, name in texts)]))):
        wanted = {key for key in register.identities if phrase.squeezed in register.numbers(key)}
        assert register.by_number(phrase).keys() == wanted or not any(map(str.isdigit, phrase.text))


@pytest.mark.parametrize(
    ("text", "twin"),
    [("M6 20mm", 0), ("M8 x 20 mm", 2), ("M6 20mm long", 3), ("M6", None), ("M7 20mm", None)],
)
def test_a_twin_needs_all_of_its_own_words(text, twin):
    names = ["Screw M6 20mm", "Screw M6 30mm", "Screw M8 20mm", "Screw M6 20mm long"]
    register = Register({number: Identity(name=name) for number, name in enumerate(names)})
    found = register.singled_out(range(4), phrases(text))
    assert (found and found[0]) == twin


def test_only_a_doubtful_character_that_matters_lowers_the_certainty():
    assert squeezed("ÅB-1,5 Os") == squeezed("a8 1.5 05")
    certainties = {
        phrase.text: phrase.certainty for phrase in phrases("A0 B7", [1, 0.4, 0, 1, 0.6])
    }
    assert certainties == {"A0": 1, "A0 B7": 0.6, "B7": 0.6}
