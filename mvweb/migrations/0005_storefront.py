from typing import Any

import django.db.models.deletion
from django.db import migrations, models

from mvweb.services.catalog.amounts import amount_in

BATCH = 5000


def read_numbers(apps: Any, schema_editor: Any) -> None:
    """Products that are already there can be filtered by ranges too."""
    facets = apps.get_model("mvweb", "Facet").objects.exclude(name__in=["", "product", "category"])
    labels = facets.values_list("pk", "label").iterator(BATCH)
    amounts = [(amount, pk) for pk, label in labels if (amount := amount_in(label)) is not None]
    with schema_editor.connection.cursor() as cursor:
        cursor.executemany("UPDATE mvweb_facet SET number = %s WHERE id = %s", amounts)


class Migration(migrations.Migration):
    dependencies = [
        ("mvweb", "0004_feeds_and_choices"),
    ]

    operations = [
        migrations.AddField(
            model_name="apitoken",
            name="catalog",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tokens",
                to="mvweb.catalog",
            ),
        ),
        migrations.AddField(
            model_name="apitoken",
            name="origins",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="apitoken",
            name="published_key",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="catalog",
            name="storefront",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="facet",
            name="number",
            field=models.FloatField(null=True),
        ),
        migrations.CreateModel(
            name="MissedWords",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField(db_index=True)),
                ("text", models.CharField(max_length=100)),
                ("count", models.PositiveIntegerField(default=0)),
                (
                    "catalog",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="missed_words",
                        to="mvweb.catalog",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("catalog", "day", "text"), name="one_miss")
                ],
            },
        ),
        migrations.CreateModel(
            name="SearchCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField(db_index=True)),
                ("caller", models.CharField(blank=True, max_length=100)),
                ("outcome", models.CharField(max_length=10)),
                ("milliseconds", models.PositiveIntegerField()),
                ("count", models.PositiveIntegerField(default=0)),
                (
                    "catalog",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="search_counts",
                        to="mvweb.catalog",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("catalog", "day", "caller", "outcome", "milliseconds"),
                        name="one_count",
                    )
                ],
            },
        ),
        migrations.RunPython(read_numbers, migrations.RunPython.noop),
    ]
