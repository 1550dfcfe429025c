import io
import json
import zipfile

import pytest
from django.core.management import CommandError

from mvweb.models import TrainedModel
from mvweb.services import jobs
from mvweb.services.experiments import trained_models, training
from mvweb.services.indexes import indexing
from search.corpus import Progress
from search.encoders.checkpoint import find_checkpoint
from search.encoders.encoder import TransformerEncoder
from search.training import splits
from tests.helpers import photo, query, saved, shop, write
from tests.mvweb.shop import search
from worker.progress import JobProgress

SMALL = {"widths": "4,4,8,8,8", "image_size": 32, "epochs": 2, "batch_size": 4}
VGG = ["--model=vgg", *(f"--set={key}={value}" for key, value in SMALL.items())]


def test_vgg_is_trained_refined_searched_and_downloaded(mvweb, catalog, admin_client, tmp_path):
    assert mvweb("train", "--catalog=shop", *VGG).strip() == "vgg-1"
    mvweb("ingest", write(tmp_path / "other", shop(range(20, 26))), "--catalog=other")
    mvweb("train", "--catalog=other", "--init=vgg-1", *VGG)
    refined = TrainedModel.objects.get(name="vgg-2")
    assert [one["epoch"] for one in refined.history] == [1, 2]

    options = ["--catalog=other", "--method=vgg", "--json", *saved(tmp_path, [photo(22)])]
    for more, name in (([], "vgg:vgg-2"), (["--set=model=vgg-1", "--set=layer=both"], "vgg:vgg-1")):
        answer = json.loads(mvweb("search", *options, "--fusion=lf-min", *more))
        assert (answer["method"], answer["results"][0]["product"]) == (name, "p22")

    assert "Validation retrieval accuracy" in admin_client.get(f"/jobs/{refined.job_id}/").text
    download = admin_client.get(f"/jobs/models/{refined.pk}/download/").getvalue()
    zipfile.ZipFile(io.BytesIO(download)).extractall(tmp_path)
    assert find_checkpoint(str(tmp_path / "vgg-2")).config.image_size == 32
    admin_client.post(f"/jobs/models/{refined.pk}/delete/")
    assert "vgg-2" not in admin_client.get("/jobs/training/").text


def test_a_cancelled_fine_tuning_resumes_and_can_be_the_encoder(
    catalog, admin_client, work, monkeypatch
):
    job, advance = (
        trained_models.create_job(catalog, "finetune", {"epochs": 2}),
        JobProgress.advance,
    )

    def cancel_after_an_epoch(self, steps=1):
        if TrainedModel.objects.get().history:
            jobs.cancel(job)
            self.update(done=0)
        advance(self, steps)

    with monkeypatch.context() as patch:
        patch.setattr(JobProgress, "advance", cancel_after_an_epoch)
        work()
    assert len(TrainedModel.objects.get().history) == 1
    jobs.retry(job)
    work()
    model = TrainedModel.objects.get()
    assert (model.job.state, len(model.history)) == ("done", 2), model.job.log
    assert "Resumed after epoch 1" in model.job.log
    assert search(catalog, query(3), "finetune").results[0].product.key == "p3"

    for use in ("yes", "no"):
        admin_client.post(f"/jobs/models/{model.pk}/encoder/", {"use": use})
        work()
        checkpoint = catalog.indexes.get(method="auto").settings["checkpoint"]
        assert (checkpoint == model.folder) == (use == "yes")
        assert search(catalog, query(3)).results[0].product.key == "p3"


BETTER, WORSE = {"top1": 0.9, "reciprocal_rank": 0.95}, {"top1": 0.8, "reciprocal_rank": 0.9}


@pytest.mark.parametrize(
    ("embedding", "in_search", "is_adopted"),
    [
        (BETTER, [BETTER, WORSE], True),
        (WORSE, [BETTER, WORSE], False),
        (BETTER, [WORSE, BETTER], False),
        (BETTER, [BETTER, BETTER], False),
        (BETTER, [{"top1": 0.7, "reciprocal_rank": 0.99}, WORSE], False),
        (BETTER, [None, None], False),
    ],
)
def test_a_tuned_encoder_must_win_twice(catalog, monkeypatch, embedding, in_search, is_adopted):
    def search_scores(method, *_):
        return in_search[0] if "models/" in method.checkpoint else in_search[1]

    monkeypatch.setattr(training, "search_scores", search_scores)
    model = TrainedModel(catalog=catalog, history=[embedding], baseline=WORSE, settings={"seed": 0})
    assert training.improves_search(model, Progress()) == is_adopted


def test_validation_shares_no_picture_with_training_and_for_vgg_no_object(catalog):
    views = indexing.corpus_views(catalog)
    views += [view._replace(id=-view.id, product=views[-1].product) for view in views[:8]]
    categories = dict(catalog.products.values_list("pk", "category"))
    for seed in range(10):
        by_object = splits.by_object(views, categories, seed)
        for split, field in ((by_object, 1), (by_object, 2), (splits.by_view(views, seed), 2)):
            assert split.held
            assert {one[field] for one in split.held}.isdisjoint(v[field] for v in split.training)


def test_mistakes_say_what_to_change(mvweb, catalog, tmp_path):
    with pytest.raises(CommandError, match="learning_rate below"):
        mvweb("train", "--catalog=shop", *VGG, "--set=learning_rate=1e30")
    mvweb("ingest", write(tmp_path / "two", shop(range(2))), "--catalog=two")
    for kind, cause in (("vgg", "Too few products"), ("finetune", "at least three products")):
        with pytest.raises(CommandError, match=cause):
            mvweb("train", "--catalog=two", f"--model={kind}")


def test_a_gpu_workers_tensorflow_path_gives_the_same_features(tiny, monkeypatch):
    [compiled] = TransformerEncoder(find_checkpoint(tiny)).extract([photo(1)])
    monkeypatch.setenv("MVWEB_RUNTIME", "tensorflow")
    [exact] = TransformerEncoder(find_checkpoint(tiny)).extract([photo(1)])
    assert exact.embedding @ compiled.embedding > 0.995
    assert (exact.tokens.shape, exact.inner.shape) == (compiled.tokens.shape, compiled.inner.shape)
