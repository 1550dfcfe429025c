from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from mvweb.models import Catalog
from mvweb.services import catalogs, jobs, uploads
from mvweb.web.packing import Packer, packing_uploads
from search.errors import InputError
from search.sources.files import Archive


@packing_uploads
def page(request: HttpRequest, packer: Packer) -> HttpResponse:
    if request.method != "POST":
        context = {"catalogs": Catalog.objects.all(), "max_mb": settings.MVWEB.max_upload_mb}
        return render(request, "catalogs/import.html", context)
    name = request.POST.get("catalog", "")
    try:
        label, archive = packer.archive()
        Archive(archive, label)  # A broken zip is refused before it makes a catalogue.
        catalog = catalogs.find_or_create(name)
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=error.http_status)
    key, title = uploads.save(catalog, archive), f"Import {label} into {catalog.name}"
    job = jobs.send(jobs.create("ingest", title, catalog, archive=key, label=label))
    return JsonResponse({"next": job.get_absolute_url()})
