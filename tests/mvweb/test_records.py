"""An evaluation is a record: it says what was run, agrees with itself, and never changes."""

import csv
import io
import re
import zipfile

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evaluation import figures
from mvweb.models import Evaluation, QueryList
from mvweb.services.catalog import edits
from mvweb.services.catalog.revisions import Revision, revise
from mvweb.services.experiments import dashboard, records
from mvweb.services.storage import files, garbage
from mvweb.services.storage.pictures import STORE
from tests.helpers import photo, write, zipped
from tests.mvweb.shop import words
from tests.mvweb.test_evaluation import FILES, TABLE
from tests.mvweb.test_training import VGG


@pytest.fixture
def evaluate(catalog, mvweb, tmp_path):
    def run(*options, table=TABLE, name="q.csv"):
        queries = [f"--queries={write(tmp_path, FILES | {name: table}) / name}"] if table else []
        mvweb("evaluate", "--catalog=shop", *queries, *options)
        return Evaluation.objects.first()

    return run


def embeddings(evaluation):
    with zipfile.ZipFile(io.BytesIO(records.embeddings_zip(evaluation))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows(data):
    return list(csv.DictReader(data.decode("utf-8-sig").splitlines()))


def test_it_outlives_its_query_set_its_products_and_its_model(
    evaluate, catalog, mvweb, admin_client, work
):
    mvweb("train", "--catalog=shop", *VGG)
    evaluate("--method=siglip2", name="other.csv")
    evaluation = evaluate("--method=vgg:vgg-1", "--method=siglip2")
    failures = f"/benchmarks/runs/{evaluation.runs.first().pk}/failures/"

    def seen():
        pages = [admin_client.get(path).text for path in (failures, query)]
        shown = re.findall('src="(/pictures/.*?)"', "".join(pages))
        assert {admin_client.get(address).status_code for address in shown} == {200}
        fresh = Evaluation.objects.get(pk=evaluation.pk)
        mains = [page.partition("<main")[2] for page in pages]
        return mains, dashboard.dashboard(fresh)["charts"], embeddings(fresh)

    query = f"/benchmarks/{evaluation.pk}/queries/0/"
    before = seen()
    assert "vgg-vgg-1-views.npy" in before[2]
    evaluate("--method=siglip2", "--set=renormalise=false", name="other.csv")
    evaluate("--method=siglip2", table=TABLE.replace("p0,c0", "p1,c1"))
    for query_list in QueryList.objects.all():
        admin_client.post(f"/benchmarks/queries/{query_list.pk}/delete/")
    admin_client.post(f"/jobs/models/{catalog.trained.get().pk}/delete/")
    revise(catalog, "p1", Revision("Renamed"))
    edits.remove_products(catalog, ["p0"])
    work()
    garbage.collect(10)
    admin_client.get("/benchmarks/")  # It takes the messages.
    assert seen() == before

    admin_client.post("/catalogs/shop/history/empty/")
    assert "Erased" in words(admin_client.get(query)) + words(admin_client.get(failures))
    assert not STORE.has(photo(0).digest)
    for pk in Evaluation.objects.values_list("pk", flat=True):
        admin_client.post(f"/benchmarks/{pk}/delete/")
    garbage.collect(10)
    assert not (STORE.has(photo(0, 100).digest) or list(files.below(evaluation.folder)))


def test_held_out_embeddings_give_the_evaluations_own_score(evaluate):
    evaluation = evaluate("--method=siglip2", "--fusion=ef-avg", table=None)
    exported = embeddings(evaluation)
    views, queries = (rows(exported[f"{part}.csv"]) for part in ("views", "queries"))
    assert {row["picture"] for row in views}.isdisjoint(row["picture"] for row in queries)
    held, asked = (np.load(io.BytesIO(exported[f"siglip2-{n}.npy"])) for n in ("views", "queries"))
    nearest = [views[at]["product"] for at in (asked @ held.T).argmax(axis=1)]
    top1 = np.mean([key == row["product"] for key, row in zip(nearest, queries, strict=True)])
    assert top1 == pytest.approx(evaluation.runs.get().summary["top1"])


def test_labels_name_what_differs_and_saved_settings_count(evaluate, mvweb, tiny):
    mvweb("index", "--catalog=shop", "--method=auto", "--set=name_weight=0")
    evaluation = evaluate("--method=auto", "--method=dinov2", f"--set=checkpoint={tiny}")
    name = tiny.rpartition("/")[2]
    assert dashboard.titles(evaluation) == [
        f"Automatic (on {name}, name_weight=0.0, detector=none, synthetic_views=24)",
        name,
    ]


def test_perfect_figures_have_intervals_with_a_width(evaluate, tmp_path):
    table = "query,product,image\n" + "".join(f"{n},p{n},same{n}.jpg\n" for n in range(12))
    write(tmp_path, {f"same{n}.jpg": photo(n).data for n in range(12)})
    summary = evaluate("--method=siglip2", "--fusion=lf-min", table=table).runs.get().summary
    for interval in ("top1_interval", "map_interval"):
        assert summary[interval] == pytest.approx([12 / (12 + 1.96**2), 1])


def test_one_photo_has_one_definition(evaluate, admin_client):
    evaluation = evaluate("--method=siglip2", table=TABLE + "lone,p3,c1,3-100.jpg")
    runs = {run.summary.fusion: run for run in dashboard.runs_of(evaluation)}
    table = rows(dashboard.EXPORTS["results.csv"](evaluation))
    for baseline in ("single", "one-photo"):
        own = [row for row in table if row["fusion"] == baseline]
        right = [row["returned"] == row["product"] for row in own]
        top1 = np.average(right, weights=[float(row["weight"]) for row in own])
        assert top1 == pytest.approx(runs[baseline].summary.top1)
        gallery = words(admin_client.get(f"/benchmarks/runs/{runs[baseline].pk}/failures/"))
        assert f" {right.count(False)} wrong" in gallery
    default = runs["ef-avg"].summary
    assert default.top1_by_photos == [runs["one-photo"].summary.top1, default.top1]


def test_a_failure_opens_under_its_fusion_and_marks_the_right_category(evaluate, admin_client):
    table = re.sub(",p[0-9]+,", ",,", TABLE)
    evaluation = evaluate("--method=siglip2", "--method=auto", "--relevance=category", table=table)
    row = evaluation.runs.get(method="siglip2", fusion="ef-max")
    gallery = admin_client.get(f"/benchmarks/runs/{row.pk}/failures/").text
    assert gallery.count("data-failure") == gallery.count("Right:") == gallery.count("Automatic")
    address, number = re.search(r'"(/benchmarks/\d+/queries/(\d+)/.*?)"', gallery).groups()
    page = admin_client.get(address).text.split("<section")[1]
    returned = row.outcomes["returned"][int(number)]
    assert ("EF-MAX" in page, re.findall(r"\?q=(\w+)", page)) == (True, returned)
    assert page.count("Right:") == sum(int(key[1:]) % 2 == int(number) % 2 for key in returned)


def test_a_comparison_across_a_changed_catalogue_says_so(evaluate, catalog, admin_client, work):
    first = evaluate("--method=siglip2", "--fusion=ef-avg").runs.get()
    edits.remove_products(catalog, [f"p{n}" for n in range(6)])
    work()
    second = evaluate("--method=siglip2", "--fusion=ef-avg").runs.get()
    reply = admin_client.get(f"/benchmarks/compare/?a={first.pk}&b={second.pk}")
    left, right = (100 * np.mean(run.outcomes["top1"][6:]) for run in (first, second))
    for said in ("catalogue differs", "below: 6", f"{left:.1f} against {right:.1f} on 6 queries"):
        assert said in words(reply)
    assert "<td>0</td>" not in reply.text


def test_fusions_share_their_axes_with_bow_and_two_models_differ(evaluate, mvweb):
    for _ in range(2):
        mvweb("train", "--catalog=shop", *VGG)
    methods = [f"--method={name}" for name in ("vgg:vgg-1", "vgg:vgg-2", "bow")]
    evaluation = evaluate(*methods, "--set=branching=50", table=None)
    runs = dashboard.runs_of(evaluation)
    charts = dict(figures.charts(runs, records.queries_of(evaluation), "product"))
    [chart] = (one for title, one in charts.items() if title.startswith("Fusions of VGG vgg-1"))
    assert (len(chart.data), chart.data[-1].name[:18]) == (11, "BoW (branching=50)")
    assert not evaluation.runs.last().settings["verify"]
    [chart] = (one for title, one in charts.items() if title.startswith("Methods"))
    assert len({trace.marker.symbol for trace in chart.data[:3]}) == 3
    assert len({trace.line.color for trace in chart.data[:3]}) == 3


def test_the_form_keeps_and_selects_what_it_should(catalog, admin_client):
    def upload(name, table):
        file = SimpleUploadedFile("q.zip", zipped(FILES | {"q.csv": table}))
        form = {"catalog": "shop", "name": name, "file": file}
        return admin_client.post("/benchmarks/queries/", form).json()

    assert "No query has a right answer" in upload("A", "query,image\nq,1-100.jpg")["error"]
    for name in ("B", "C"):
        page = admin_client.get(upload(name, TABLE)["next"]).text
        assert f"selected>shop: {name}<" in page
    form = {"data": catalog.pk, "method": "siglip2", "verify": "false"}
    assert admin_client.post("/benchmarks/new/", form).status_code == 302
    page = admin_client.post("/benchmarks/new/", form | {"seed": -1}).text
    assert re.findall(r'value="(\w+)" (?:checked|selected)', page) == [
        str(catalog.pk),
        "siglip2",
        "false",
    ]
