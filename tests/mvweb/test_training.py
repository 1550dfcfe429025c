import io
import json
import zipfile

import pytest
from django.core.management import CommandError

from evaluation.curves import training_curves
from evaluation.labels import label_of
from mvweb.models import TrainedModel
from mvweb.services import jobs
from mvweb.services.catalog import edits
from mvweb.services.catalog.contents import NO_DETAILS
from mvweb.services.experiments import trained_models, training
from mvweb.services.indexes import indexing, presets
from mvweb.services.storage import files
from search.corpus import Progress
from search.encoders.checkpoint import KERAS_WEIGHTS, find_checkpoint, write_config
from search.encoders.encoder import TransformerEncoder
from search.encoders.networks import load_network
from search.training import splits
from search.training.recipes import RECIPES
from tests.helpers import photo, query, saved, shop, uploads, write
from tests.mvweb.shop import search, words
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


def cancel_after_an_epoch(job, work, monkeypatch):
    advance = JobProgress.advance

    def advance_or_cancel(self, steps=1):
        if TrainedModel.objects.get(job=job).history:
            jobs.cancel(job)
            self.update(done=0)
        advance(self, steps)

    with monkeypatch.context() as patch:
        patch.setattr(JobProgress, "advance", advance_or_cancel)
        work()
    assert len(TrainedModel.objects.get(job=job).history) == 1


def test_a_cancelled_fine_tuning_resumes_and_can_be_the_encoder(
    catalog, admin_client, work, monkeypatch
):
    job = trained_models.create_job(catalog, "finetune", {"epochs": 2})
    cancel_after_an_epoch(job, work, monkeypatch)
    jobs.retry(job)
    work()
    model = TrainedModel.objects.get()
    assert (model.job.state, len(model.history)) == ("done", 2), model.job.log
    assert len(model.data["held"]) == 12
    assert "Resumed after epoch 1" in model.job.log
    assert search(catalog, query(3), "finetune").results[0].product.key == "p3"

    for use in ("yes", "no"):
        admin_client.post(f"/jobs/models/{model.pk}/encoder/", {"use": use})
        refusal = words(admin_client.post(f"/jobs/models/{model.pk}/delete/", follow=True))
        assert ("Go back to the untuned" if use == "yes" else "still use this model") in refusal
        work()
        tuned = catalog.indexes.get(method="auto").settings["tuned"]
        assert tuned == (model.folder if use == "yes" else "")
        assert search(catalog, query(3)).results[0].product.key == "p3"


BETTER, WORSE = {"top1": 1.0, "reciprocal_rank": 1.0}, {"top1": 0.75, "reciprocal_rank": 0.8}


@pytest.mark.parametrize(
    ("tuned", "current", "said"),
    [
        (BETTER, WORSE, "Adopted: search was better, 100% against 75%"),
        (WORSE, BETTER, "Not adopted: search was worse, 75% against 100%"),
        (WORSE, WORSE, "Not adopted: search was no better"),
        (WORSE | {"top1": 0.7, "reciprocal_rank": 0.9}, WORSE, "Not adopted: search was worse"),
        (None, None, "Not adopted: no product has a second picture"),
    ],
)
def test_the_contest_decides_on_the_trainings_own_split_and_the_pages_say_so(
    tuned_model, catalog, admin_client, monkeypatch, tuned, current, said
):
    model, trained_on = tuned_model

    def search_scores(method, corpus, split):
        assert {view.picture for view in split.kept} == trained_on
        assert len(split.held) == 12
        return tuned if method.tuned else current

    monkeypatch.setattr(training, "search_scores", search_scores)
    edits.add_product(catalog, "p1", uploads(query(1)), NO_DETAILS)
    training.run(model, Progress())
    is_adopted = catalog.trained.get().is_encoder
    assert is_adopted == said.startswith("Adopted")
    pages = [words(admin_client.get(f"/jobs/{path}/")) for path in ("training", model.job_id)]
    assert all(said in page and "Use as encoder" not in page for page in pages)


def test_an_adopted_model_joins_the_installations_encoder_and_no_other(tuned_model, catalog, tiny):
    model, _ = tuned_model
    trained_models.set_encoder(catalog, model)
    method = presets.configured(catalog, "auto", {})
    assert (method.checkpoint, presets.stored(method)["tuned"]) == (tiny, model.folder)
    assert f", with {model.name}, " in label_of("auto", method, model.name)
    assert not presets.configured(catalog, "auto", {"checkpoint": tiny}).tuned


@pytest.fixture
def tuned_model(catalog, tiny):
    """One whose training has ended, with the untuned weights, and the pictures it learned from."""
    model = trained_models.create_job(catalog, "finetune", {}).model
    views = indexing.corpus_views(catalog)
    split = splits.by_view(views, 0)
    model.data = {"held": [view.picture for view in split.held], "last_view": views[-1].id}
    model.is_ready, folder = True, files.local(model.folder)
    model.save()
    folder.mkdir(parents=True)
    load_network(find_checkpoint(tiny)).save_weights(folder / KERAS_WEIGHTS)
    write_config(folder, find_checkpoint(tiny).config, [view.picture for view in split.training])
    return model, find_checkpoint(str(folder)).trained_on


def test_a_resumed_vgg_ends_as_an_uninterrupted_one(catalog, work, monkeypatch):
    whole = trained_models.create_job(catalog, "vgg", SMALL, name="whole")
    work()
    resumed = trained_models.create_job(catalog, "vgg", SMALL, name="resumed")
    cancel_after_an_epoch(resumed, work, monkeypatch)
    jobs.retry(resumed)
    work()
    losses = [
        [epoch["loss"] for epoch in TrainedModel.objects.get(job=job).history]
        for job in (whole, resumed)
    ]
    assert losses[1] == pytest.approx(losses[0], rel=1e-4)


def test_one_epoch_has_sane_axes_and_the_estimate_follows_init():
    loss, accuracy = training_curves("vgg", [{"loss": 2, "top1": 0.5}], {})
    assert (loss.figure.layout.xaxis.range, accuracy.figure.layout.yaxis.range) == (
        (0.5, 1.5),
        (0, 1.05),
    )
    recipe = RECIPES["vgg"].changed({"preset": "paper"})
    assert recipe.estimate_seconds(100, False, is_refining=True) == 60 + 50 * 100 * 0.02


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
