from typing import Any

from django.db import migrations


def fill_records(apps: Any, schema_editor: Any) -> None:
    """Earlier evaluations showed the catalogue as it is now, and so keep that from here on."""
    views, photos = (apps.get_model("mvweb", name).objects for name in ("View", "QueryPhoto"))
    kept = apps.get_model("mvweb", "EvaluatedPicture")
    columns = ("product__key", "product__name", "product__category", "file_name", "picture")
    for evaluation in apps.get_model("mvweb", "Evaluation").objects.iterator(1):
        own = views.filter(product__catalog=evaluation.catalog_id).order_by("pk")
        rows = list(own.values_list(*columns))
        asked = {picture for query in evaluation.queries for picture in query[3]}
        held = asked if evaluation.query_set == "Held-out views" else set()
        keys = {query[1] for query in evaluation.queries}
        for run in evaluation.runs.all():
            keys.update(key for returned in run.outcomes["returned"] for key in returned)
            if run.method == "bow" and run.settings.get("verify"):  # That was its preset.
                run.summary["label"] = "BoW (verified)"
                run.save(update_fields=["summary"])

        searched = [row for row in rows if row[4] not in held]
        evaluation.views = [(key, file_name, picture) for key, *_, file_name, picture in searched]
        evaluation.products = {
            key: (name or key, category, picture)
            for key, name, category, _, picture in reversed(searched)
            if key in keys
        }
        evaluation.save(update_fields=["views", "products"])
        stored = {row[4] for row in rows} | set(photos.values_list("picture", flat=True))
        shown = (asked & stored) | {picture for *_, picture in evaluation.products.values()}
        kept.objects.bulk_create(kept(evaluation=evaluation, picture=one) for one in shown)


class Migration(migrations.Migration):
    dependencies = [("mvweb", "0007_evaluation_records")]

    operations = [migrations.RunPython(fill_records, migrations.RunPython.noop)]
