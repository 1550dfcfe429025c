import csv
import io
import json
import zipfile

import numpy as np
import pytest
import zxingcpp
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from PIL import Image

from mvweb.models import Evaluation, QueryList, StoredRun
from search.fusion import Fusion
from search.imaging import generated
from tests.helpers import photo, write, zipped
from tests.mvweb.test_codes import with_code

# Each query mixes in another product's photo, so that the fusions disagree.
SHOWN = {product: [(product, 100), ((product + 5) % 12, 101)] for product in range(12)}
FILES = {f"{p}-{s}.jpg": photo(p, s).data for photos in SHOWN.values() for p, s in photos}
TABLE = "query,product,category,image\n" + "".join(
    f"={product},p{product},c{product % 2},{p}-{s}.jpg\n"
    for product, photos in SHOWN.items()
    for p, s in photos
)


@pytest.fixture
def queries(catalog, tmp_path):
    return write(tmp_path, FILES | {"q.csv": TABLE}) / "q.csv"


@pytest.mark.parametrize(
    ("method", "relevance"), [("auto", "product"), ("siglip2", "category"), ("svt", "product")]
)
def test_evaluate_agrees_with_scoring_search_from_outside(mvweb, queries, method, relevance):
    common = ["--catalog=shop", f"--queries={queries}", f"--method={method}", "--json"]
    common += ["--set=verify_top=4"] if method == "svt" else []
    runs = json.loads(mvweb("evaluate", *common, f"--relevance={relevance}"))["runs"]
    assert [run["fusion"] for run in runs] == [*Fusion, "single", "one-photo"]
    for run in runs[:8]:
        lines = mvweb("search", *common, "--top=12", f"--fusion={run['fusion']}").splitlines()
        top1, precisions = [], []
        for product, answer in enumerate(map(json.loads, lines)):
            wanted = f"p{product}" if relevance == "product" else f"c{product % 2}"
            ranks = [n for n, one in enumerate(answer["results"], 1) if one[relevance] == wanted]
            top1.append(ranks[0] == 1)
            precisions.append(np.mean([found / rank for found, rank in enumerate(ranks, 1)]))
        assert (run["top1"], run["map"]) == pytest.approx((np.mean(top1), np.mean(precisions)))


def test_evaluate_and_search_agree_on_every_query_with_codes_and_twins(parts, mvweb, tmp_path):
    shown = [*(photo(n, shot) for n in (1, 7, 9, 30) for shot in (0, 100))]
    shown += [with_code("s-12", zxingcpp.QRCode, generated.snapshot(n, 0)) for n in (1, 9)]
    shown.append(with_code("0036000291452", zxingcpp.EAN13, Image.new("RGB", (300, 200), "white")))
    rows = [f"q{n},tea,q{n}.jpg" for n in range(len(shown))]
    write(tmp_path, {f"q{n}.jpg": one.data for n, one in enumerate(shown)})
    write(tmp_path, {"q.csv": "\n".join(["query,product,image", *rows])})
    common = ["--catalog=parts", f"--queries={tmp_path}/q.csv"]

    searched = list(map(json.loads, mvweb("search", *common, "--json").splitlines()))
    mvweb("evaluate", *common, f"--export={tmp_path}/out")
    evaluated = json.loads((tmp_path / "out/results.json").read_text())["queries"]
    assert [(one["results"][0]["product"], one["verdict"]) for one in searched] == [
        (row["returned"], row["verdict"])
        for row in evaluated
        if row["fusion"] == searched[0]["fusion"]
    ]
    firsts = [answer["results"][0] for answer in searched]
    assert any(first["code"] for first in firsts)
    assert any(first["twin_group"] for first in firsts)


def test_calibrate_writes_weights_that_a_search_can_use(mvweb, queries, tmp_path):
    data = [part for group in "ab" for part in ("--data", group, tmp_path / "shop", queries)]
    mvweb("calibrate", tmp_path / "weights", *data)
    files = sorted(path.name for path in (tmp_path / "weights").iterdir())
    assert files == ["weights.json", "without-a.json", "without-b.json"]

    def confidence(*options):
        return json.loads(
            mvweb("search", "--catalog=shop", "--json", *options, tmp_path / "1-100.jpg")
        )["confidence"]

    assert confidence(f"--set=verdict_weights={tmp_path}/weights/without-a.json") != confidence()


def test_a_short_shortlist_is_reported_and_biases_nothing(mvweb, catalog, monkeypatch):
    monkeypatch.setattr("search.pipeline.vectors.shortlist", lambda *_: np.arange(10))
    options = ["--catalog=shop", "--method=siglip2", "--fusion=ef-max", "--json"]
    [exact], [short] = (
        json.loads(mvweb("evaluate", *options, *more))["runs"]
        for more in ([], ["--set=shortlist=1"])
    )
    assert exact["map"] == short["map"]
    assert exact["shortlist_changes"] == 0 < short["shortlist_changes"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("query,product,image\n", "no rows"),
        ("query,product,image\na,p1,1-100.jpg\nb,p2,gone.jpg", r"row 3: gone\.jpg: No such file"),
        ("query,product,image\na,nope,1-100.jpg", "row 2: the catalogue has no product 'nope'"),
        ("query,product,image\na,p1,1-100.jpg\na,p2,2-100.jpg", "row 3: query a is 'p2' here"),
    ],
)
def test_a_bad_query_set_is_named_by_its_row(mvweb, queries, table, cause):
    queries.write_text(table)
    with pytest.raises(CommandError, match=cause):
        mvweb("evaluate", "--catalog=shop", "--queries", queries)


def test_from_an_upload_to_pages_and_exports(admin_client, catalog, work):
    table = TABLE + "absent,nothing,,1-100.jpg"
    upload = SimpleUploadedFile("q.zip", zipped(FILES | {"q.csv": table}))
    admin_client.post("/benchmarks/queries/", {"catalog": "shop", "name": "Phone", "file": upload})
    for data in (catalog.pk, f"{catalog.pk}:{QueryList.objects.get().pk}"):
        admin_client.post("/benchmarks/new/", {"data": data, "method": ["siglip2", "auto"]})
    work()
    phone, held_out = Evaluation.objects.all()
    first, second = phone.runs.all()[:2]

    def get(path):
        reply = admin_client.get(f"/benchmarks/{path}")
        assert reply.status_code == 200
        return reply.getvalue()

    assert b"Phone" in get("") + get("new/")
    page = get(f"{phone.pk}/").decode()
    for title in ("Fusions of Automatic", "against false matches", "Reliability", "query sets"):
        assert title in page
    assert b"Right:" in get(f"runs/{first.pk}/failures/")
    assert b"Right:" in get(f"{phone.pk}/queries/0/")
    assert b"permutation test" in get(f"compare/?a={first.pk}&b={second.pk}")
    assert b"the same queries" in get(f"compare/?a={first.pk}&b={held_out.runs.first().pk}")

    rows = list(
        csv.DictReader(get(f"{phone.pk}/export/results.csv").decode("utf-8-sig").splitlines())
    )
    assert (len(rows), rows[0]["query"], rows[12]["rank"]) == (2 * (8 * 13 + 2 * 25), "'=0", "")
    assert json.loads(get(f"{phone.pk}/export/results.json"))["fingerprint"] == phone.fingerprint
    with zipfile.ZipFile(io.BytesIO(get(f"{phone.pk}/export/embeddings.zip"))) as archive:
        assert np.load(archive.open("siglip2-views.npy")).shape == (24, 64)
    assert b"/static/" not in get(f"{phone.pk}/export/report.html")

    admin_client.post(f"/benchmarks/{phone.pk}/delete/")
    assert set(StoredRun.objects.values_list("evaluation", flat=True)) == {held_out.pk}
