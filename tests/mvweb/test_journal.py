"""What a process keeps up to date from the journal equals what it would read afresh."""

import random

import numpy as np
import pytest

from mvweb.models import Catalog, Change
from mvweb.services.catalog import contents, differences, facets, journal, rosters, writing
from mvweb.services.catalog.contents import NOTHING, Details, Picture, ProductState
from mvweb.services.query import lexicons
from search.identifiers.phrases import phrases

NAMES = ["Nut M6", "Bolt M6", "Bearing 6205-2RS", "Bearings", ""]
CODES = ["036000291452", "4006381333931"]
READERS = (rosters.view_ids, rosters.name_tags, rosters.register)


def change(catalog, chance):
    def state():
        attributes = {"size": chance.choice(["S", "m", "L"]), "gtin": chance.choice(CODES)}
        details = Details(chance.choice(NAMES), "", dict(chance.sample([*attributes.items()], 1)))
        digests = chance.sample("abcd", chance.randrange(3))
        return ProductState(details, tuple(Picture(digit * 64, "") for digit in digests))

    keys = chance.sample([f"key{letter}" for letter in "abcdefgh"], 2)
    after = {key: NOTHING if chance.random() < 0.3 else state() for key in keys}
    plan = differences.between(contents.read(catalog), after)
    writing.Write(catalog, Change.Kind.EDIT, "", plan).apply()
    catalog.refresh_from_db()


def answers(views, tags, register, lexicon):
    return (
        [sorted(zip(*roster, strict=True)) for roster in (views, tags)],
        {
            product: (*rest, sorted(codes))
            for product, (*rest, codes) in register.identities.items()
        },
        [register.by_code(code) for code in (*CODES, "keya")],
        [register.by_number(phrase) for phrase in phrases("6205-2RS 4006381333931")],
        [np.round(lexicon.matches(text), 9).tolist() for text in (*NAMES, *CODES, "keyb", "bear")],
    )


@pytest.mark.parametrize(("most_changed", "kept_edits"), [(2000, 1000), (4, 1000), (2000, 2)])
def test_amended_readings_equal_fresh_ones(db, monkeypatch, most_changed, kept_edits):
    monkeypatch.setattr(journal, "MOST_CHANGED", most_changed)
    monkeypatch.setattr(journal, "KEPT_EDITS", kept_edits)
    catalog, chance = Catalog.objects.create(name="shop"), random.Random(most_changed + kept_edits)
    for _ in range(4):
        change(catalog, chance)
    for _ in range(15):
        for _ in range(chance.randrange(1, 4)):
            change(catalog, chance)
        kept = [*(read(catalog) for read in READERS), lexicons.lexicon_of(catalog, False)]
        scope = journal.Scope(catalog)
        fresh = [*(read._read(scope) for read in READERS), lexicons._lexicon._read(scope, None)]
        assert answers(*kept) == answers(*fresh)

        held = [product.attributes for product in catalog.products.all()]
        values = {name: {one[name] for one in held if name in one} for name in ("gtin", "size")}
        offered = {name: sorted(own, key=str.lower) for name, own in values.items() if own}
        assert facets.offered(catalog) == offered
    assert catalog.journal.count() <= kept_edits


def test_after_a_small_change_only_its_products_are_read(db):
    catalog, scopes = Catalog.objects.create(name="shop"), []
    follow = journal.Followed(
        lambda scope: scopes.append(scope.ids) or rosters.view_ids._read(scope)
    )
    follow(catalog)
    plan = differences.between({}, {"a": ProductState(Details("", "", {}), ())})
    writing.Write(catalog, Change.Kind.EDIT, "", plan).apply()
    follow(catalog)
    follow(catalog)
    assert scopes == [None, [catalog.products.get().pk]]
