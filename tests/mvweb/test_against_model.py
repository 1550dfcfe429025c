"""Random imports, syncs, edits, confirmations, cancels, kills and undos, beside a plain model."""

import copy
import subprocess
import sys
from itertools import count
from unittest import mock

import pytest
from django.conf import settings as django_settings
from django.core.management import CommandError
from django.db import connection
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from mvweb.models import Catalog, Garbage
from mvweb.services import jobs
from mvweb.services.access import tokens
from mvweb.services.catalog import history
from mvweb.services.indexes import open_indexes
from mvweb.services.storage import garbage
from tests.helpers import photo, uploads, write
from tests.mvweb.shop import confirm_and_add, held, keys, search, upload
from tests.system.cluster import LONG
from worker.progress import JobProgress

KEYS, DEAD = st.sampled_from("abcde"), -1
NAMES, SIZES = st.sampled_from(["", "Nut", "Bolt"]), st.sampled_from(["", "M6", "M8"])
SHOTS = st.lists(st.sampled_from([0, 1, 2, DEAD]), min_size=1, max_size=3, unique=True)
SOURCES = st.dictionaries(KEYS, st.tuples(NAMES, SIZES, SHOTS), min_size=1)


def picture(key, shot):
    return photo(ord(key), shot)


class Model:
    """A dictionary of products, and a copy of it from before and after each change."""

    def __init__(self):
        self.products, self.changes = {}, []

    def change(self, products):
        if products != self.products:
            self.changes.append(copy.deepcopy((self.products, products)))
        self.products = products

    def imported(self, source, is_sync):
        """The products after this import, or as they are if it has no usable picture."""
        if all(shots == [DEAD] for _, _, shots in source.values()):
            return self.products
        products = {
            k: v for k, v in copy.deepcopy(self.products).items() if k in source or not is_sync
        }
        for key, (name, size, shots) in source.items():
            product = products.setdefault(key, {"name": "", "size": "", "pictures": {}})
            for field, value in (("name", name), ("size", size)):
                product[field] = value if value or is_sync else product[field]
            listed = {picture(key, shot).digest: False for shot in shots if shot != DEAD}
            product["pictures"] = {
                digest: is_confirmed
                for digest, is_confirmed in (listed | product["pictures"]).items()
                if digest in listed or is_confirmed or DEAD in shots or not is_sync
            }
        return {k: one for k, one in products.items() if one["pictures"] or k in self.products}

    def removes_most(self, products):
        def pictures(state):
            return {
                (k, d)
                for k in state
                for d, confirmed in state[k]["pictures"].items()
                if not confirmed
            }

        before, gone = pictures(self.products), self.products.keys() - products.keys()
        return (
            len(gone) > len(self.products) / 2 or len(before - pictures(products)) > len(before) / 2
        )

    def undo(self):
        (before, after), blank = self.changes.pop(), {"name": "", "size": "", "pictures": {}}
        for key in before.keys() | after.keys():
            old, new = before.get(key, blank), after.get(key, blank)
            is_lasting = key in before and (key in self.products or key not in after)
            now = self.products.get(key) or {**old, "pictures": {}}
            for field in ("name", "size"):
                if key in before and now[field] == new[field]:
                    now[field] = old[field]
            added = new["pictures"].keys() - old["pictures"].keys()
            removed = {d: c for d, c in old["pictures"].items() if d not in new["pictures"]}
            now["pictures"] = removed | {d: c for d, c in now["pictures"].items() if d not in added}
            self.products[key] = now
            if not (is_lasting or now["pictures"]):
                del self.products[key]


def test_the_catalogue_always_equals_the_model(mvweb, admin_client, work, tmp_path, monkeypatch):
    without_trials = django_settings.MVWEB.model_copy(update={"synthetic_views": 0})
    monkeypatch.setattr(django_settings, "MVWEB", without_trials)
    token = {"Authorization": f"Bearer {tokens.create('test', is_editor=True)}"}
    numbers, confirmed_shots = count(), count(100)

    def files_of(source):
        rows, files = ["product,name,size,image"], {}
        for key, (name, size, shots) in source.items():
            rows += [f"{key},{name},{size},{key}{shot}.jpg" for shot in shots]
            files |= {f"{key}{n}.jpg": picture(key, n).data for n in shots if n != DEAD}
        return files | {"list.csv": "\n".join([*rows, ""])}

    class Shop(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.name, self.model = f"shop{next(numbers)}", Model()
            self.address = f"/api/v1/catalogs/{self.name}"
            admin_client.put(self.address, headers=token)
            self.catalog = Catalog.objects.get(name=self.name)

        def command(self, source, is_sync):
            folder = write(tmp_path / str(next(numbers)), files_of(source))
            return ["ingest", str(folder), f"--catalog={self.name}", *["--sync"] * is_sync]

        def stored(self):
            return {
                key: {"name": name, "size": attributes.get("size", ""), "pictures": dict(pictures)}
                for key, (name, _, attributes, pictures) in held(self.name).items()
            }

        def some_key(self, data):
            return data.draw(st.sampled_from(sorted(self.model.products)))

        @initialize(source=SOURCES)
        def first_import(self, source):
            self.ingest(source, is_sync=False, is_confirmed=False)

        @rule(source=SOURCES, is_sync=st.booleans(), is_confirmed=st.booleans())
        def ingest(self, source, is_sync, is_confirmed):
            after = self.model.imported(source, is_sync)
            if after is self.model.products or (
                self.model.removes_most(after) and not is_confirmed
            ):
                with pytest.raises(CommandError, match=r"no usable pictures|add --yes"):
                    mvweb(*self.command(source, is_sync))
            else:
                mvweb(*self.command(source, is_sync), *["--yes"] * is_confirmed)
                self.model.change(after)

        @rule(source=SOURCES, is_sync=st.booleans(), last_write=st.integers(1, 14))
        def kill_an_import(self, source, is_sync, last_write):
            arguments = [connection.settings_dict["NAME"], str(last_write)]
            arguments += [*self.command(source, is_sync), "--yes"]
            subprocess.run(
                [sys.executable, "-m", "tests.mvweb.killed", *arguments], capture_output=True
            )
            if self.stored() != self.model.products:
                self.model.change(self.model.imported(source, is_sync))

        @rule(source=SOURCES, is_sync=st.booleans(), last_report=st.integers(1, 8))
        def cancel_an_import_on_the_page(self, source, is_sync, last_report):
            job, reports = upload(admin_client, files_of(source), self.name, is_sync), count(1)
            work()
            admin_client.post(f"/import/{job.pk}/")
            update = JobProgress.update

            def cancelling(progress, **fields):
                if not connection.in_atomic_block and next(reports) == last_report:
                    jobs.cancel(job)
                update(progress, **fields)

            with mock.patch.object(JobProgress, "update", cancelling):
                work()
            job.refresh_from_db()
            if job.state == "done":
                self.model.change(self.model.imported(source, is_sync))

        @rule(key=KEYS, name=NAMES, shot=st.integers(0, 3))
        def add(self, key, name, shot):
            form = {"product": key, "name": name, "pictures": uploads([picture(key, shot)])}
            admin_client.post(f"{self.address}/products", form, headers=token)
            self.model.products = self.model.imported({key: (name, "", [shot])}, is_sync=False)

        @precondition(lambda self: self.model.products)
        @rule(data=st.data(), name=NAMES, size=SIZES)
        def edit(self, data, name, size):
            key, fields = self.some_key(data), {"name": name, "attributes": {"size": size or None}}
            admin_client.patch(
                f"{self.address}/products/{key}", fields, "application/json", headers=token
            )
            self.model.products[key] |= {"name": name, "size": size}

        @precondition(lambda self: self.model.products)
        @rule(data=st.data())
        def confirm(self, data):
            key = self.some_key(data)
            digest = confirm_and_add(key, picture(key, next(confirmed_shots)), self.name)
            self.model.products[key]["pictures"][digest] = True

        @precondition(lambda self: self.model.products)
        @rule(data=st.data(), is_whole=st.booleans())
        def remove(self, data, is_whole):
            key, products = self.some_key(data), copy.deepcopy(self.model.products)
            if is_whole or not products[key]["pictures"]:
                mvweb("remove", f"--catalog={self.name}", key)
                del products[key]
            else:
                digest, _ = products[key]["pictures"].popitem()
                admin_client.delete(
                    f"{self.address}/pictures/{digest}?product={key}", headers=token
                )
            self.model.change(products)

        @precondition(lambda self: self.model.changes)
        @rule()
        def undo(self):
            before, after = copy.deepcopy(self.model.changes[-1])
            is_untouched = after == self.model.products
            mvweb("undo", f"--catalog={self.name}")
            self.model.undo()
            assert self.stored() == before or not is_untouched

        @precondition(lambda self: len(self.model.changes) > 3)
        @rule()
        def empty_the_history(self):
            history.forget(self.catalog, self.catalog.changes.all())
            self.model.changes.clear()

        @invariant()
        def the_catalogue_equals_the_model(self):
            # As if a week had passed, so that any file which nothing holds on to is deleted.
            Garbage.objects.update(due=self.catalog.created)
            garbage.collect(seconds=60)
            assert self.stored() == self.model.products

        @invariant()
        def every_product_is_found_once_the_jobs_have_run(self):
            work()
            self.catalog.refresh_from_db()
            assert open_indexes.unsearchable_pictures(self.catalog) == 0
            if pictured := [key for key, one in self.model.products.items() if one["pictures"]]:
                assert sorted(keys(search(self.catalog, [photo(0)]))) == sorted(pictured)

    size = {"max_examples": 100 if LONG else 5, "stateful_step_count": 30 if LONG else 15}
    run_state_machine_as_test(
        Shop, settings=settings(suppress_health_check=list(HealthCheck), **size)
    )
