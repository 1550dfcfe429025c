from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from mvweb.models import Catalog, TrainedModel
from mvweb.services import jobs
from mvweb.services.experiments import trained_models
from mvweb.web.forms import TrainingForm
from mvweb.web.shortcuts import action, showing_mistakes
from search.training.recipes import RECIPES

FIELDS = ("epochs", "batch_size", "learning_rate")


def page(request: HttpRequest) -> HttpResponse:
    form, known = TrainingForm.read(request.POST or request.GET), list(Catalog.objects.all())
    catalog = next(
        (one for one in known if one.name == form["catalog"]), known[0] if known else None
    )
    kind, _, preset = form["model"].partition(" ")
    kind = kind if kind in RECIPES else "finetune"
    settings = {key: form[key] for key in FIELDS if form[key]} | (
        {"preset": preset} if preset else {}
    )
    models = TrainedModel.objects.select_related("catalog", "job").defer("job__log")
    context: dict[str, object] = {
        "catalogs": known,
        "catalog": catalog,
        "kind": kind,
        "form": form,
        "models": models,
    }
    if catalog:
        with showing_mistakes(request):
            if "start" in request.POST:
                job = trained_models.create_job(catalog, kind, settings, form["init"], form["name"])
                return redirect(jobs.send(job))
            recipe, views = RECIPES[kind].changed(settings), catalog.view_count
            is_refining = bool(form["init"])
            context |= {
                "recipe": recipe,
                "epochs": recipe.epoch_count(views, False, is_refining),
                "estimate": recipe.estimate_seconds(views, False, is_refining),
            }
    return render(request, "training/page.html", context)


def download(request: HttpRequest, pk: int) -> FileResponse:
    model = get_object_or_404(TrainedModel, pk=pk, is_ready=True)
    return FileResponse(
        trained_models.as_zip(model), as_attachment=True, filename=f"{model.name}.zip"
    )


@action("That model has been deleted.", "training")
def toggle_encoder(request: HttpRequest, pk: int) -> HttpResponse:
    model = get_object_or_404(TrainedModel, pk=pk, is_ready=True, kind="finetune")
    trained_models.set_encoder(model.catalog, model if request.POST.get("use") == "yes" else None)
    return redirect(jobs.create_index_update(model.catalog, is_sent=True))


@action("That model has already been deleted.", "training")
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    with showing_mistakes(request):
        trained_models.delete(get_object_or_404(TrainedModel, pk=pk))
        messages.success(request, "Deleted the model.")
    return redirect("training")
