from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def move_grouping(apps: Any, schema_editor: Any) -> None:
    """A preview that is still waiting keeps the grouping that it showed."""
    for job in apps.get_model("mvweb", "Job").objects.filter(params__has_key="grouping"):
        job.params["choices"] = {"grouping": job.params.pop("grouping")}
        job.save(update_fields=["params"])


class Migration(migrations.Migration):
    dependencies = [
        ("mvweb", "0003_feedback_by_key"),
    ]

    operations = [
        migrations.AddField(
            model_name="catalog",
            name="import_choices",
            field=models.JSONField(default=dict),
        ),
        migrations.CreateModel(
            name="Feed",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", models.TextField()),
                (
                    "hours",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (1, "Every hour"),
                            (6, "Every six hours"),
                            (24, "Every day"),
                            (168, "Every week"),
                        ]
                    ),
                ),
                ("due", models.DateTimeField(db_index=True)),
                ("synced", models.DateTimeField()),
                (
                    "catalog",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="feed",
                        to="mvweb.catalog",
                    ),
                ),
            ],
        ),
        migrations.RunPython(move_grouping, migrations.RunPython.noop),
    ]
