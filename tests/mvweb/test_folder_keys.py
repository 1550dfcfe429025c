import pytest

from mvweb.services.indexes import indexing
from tests.helpers import photo, write, zipped
from tests.mvweb.shop import held

# Each case has the sources in their order, with a number for each picture, and what results.
CASES = {
    "a namesake joins the source": (
        [{"hats/red": 1}, {"hats/red": 1, "shoes/red": 2}],
        {"red": [1], "shoes/red": [2]},
    ),
    "a namesake leaves the source": (
        [{"hats/red": 1, "shoes/red": 2}, {"hats/red": 3, "bags/big": 4}],
        {"hats/red": [1, 3], "shoes/red": [2], "big": [4]},
    ),
    "namesakes come apart": (
        [{"Juice/Apple": 1, "Veg/Leek": 2}, {"Fruit/Apple": 3, "Veg/Leek": 2}, {"Fruit/Apple": 4}],
        {"Apple": [1], "Leek": [2], "Fruit/Apple": [3, 4]},
    ),
    "namesakes come alone": (
        [{"Juice/Apple": 1}, {"Fruit/Apple": 2}, {"Juice/Apple": 3}],
        {"Apple": [1, 3], "Fruit/Apple": [2]},
    ),
    "namesakes with digits": (
        [{"Nuts/M6": 1, "Pins/P2": 2}, {"Bolts/M6": 3, "Pins/P2": 2}],
        {"M6": [1], "P2": [2], "Bolts/M6": [3]},
    ),
    "namesakes lie deep": (
        [{"men/hats/red": 1, "kids/toy": 2}, {"women/hats/red": 3, "kids/toy": 2}],
        {"red": [1], "toy": [2], "women/hats/red": [3]},
    ),
    "a product moves": (
        [
            {"Veg/Tomato": 1, "Veg2/Leek": 2},
            {"Fruit/Tomato": 1, "Veg2/Leek": 2},
            {"Fruit/Tomato": 3},
        ],
        {"Tomato": [1, 3], "Leek": [2]},
    ),
    "the wrapping changes": (
        [{"may/Lime": 1, "may/Kiwi": 2}, {"june/Lime": 1, "june/Kiwi": 3}],
        {"Lime": [1], "Kiwi": [2, 3]},
    ),
    "the wrapping of categories changes": (
        [{"may/Fruit/Lime": 1}, {"june/Fruit/Lime": 2}],
        {"Lime": [1, 2]},
    ),
    "the wrapping of a code changes": ([{"may/A100": 1}, {"june/A100": 2}], {"A100": [1, 2]}),
    "a namesake has another's picture": (
        [{"Juice/Apple": 1, "Juice/Lime": 2, "Veg/Leek": 3}, {"Fruit/Apple": 4, "Fruit/Lime": 2}],
        {"Apple": [1], "Lime": [2], "Leek": [3], "Fruit/Apple": [4]},
    ),
    "categories are added": (
        [{"Lime": 1, "Leek": 2}, {"Fruit/Lime": 3, "Veg/Leek": 4}],
        {"Lime": [1, 3], "Leek": [2, 4]},
    ),
}


@pytest.fixture
def ingest(mvweb, tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "update_all", lambda *_: None)

    def run(folders, *options):
        files = {f"{folder}/{n}.jpg": photo(n).data for folder, n in folders.items()}
        source = write(tmp_path, {"source.zip": zipped(files)}) / "source.zip"
        return mvweb("ingest", source, "--catalog=shop", *options)

    return run


@pytest.mark.parametrize("case", CASES)
def test_keys_stay_and_namesakes_stay_apart(ingest, case):
    sources, expected = CASES[case]
    for folders in sources:
        ingest(folders)
    assert {key: [digest for digest, _ in one[3]] for key, one in held().items()} == {
        key: [photo(n).digest for n in numbers] for key, numbers in expected.items()
    }


def test_a_sync_keeps_keys_and_categories_as_namesakes_come_and_go(ingest):
    ingest({"hats/red": 1, "hats/blue": 2}, "--sync")
    ingest({"hats/red": 1, "hats/blue": 2, "shoes/red": 3}, "--sync")
    assert "Removed products: 1." in ingest({"hats/red": 1, "hats/blue": 2}, "--sync")
    assert {key: one[1] for key, one in held().items()} == {"red": "hats", "blue": "hats"}
