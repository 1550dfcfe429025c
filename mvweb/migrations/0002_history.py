from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models
from django.db.models import F, OuterRef, Subquery

VIEWS = "mvweb_view"


def note_last_view_id(apps: Any, editor: Any) -> None:
    """SQLite copies a table to add a column, and would then give out removed views' ids again."""
    if editor.connection.vendor == "sqlite":
        with editor.connection.cursor() as cursor:
            cursor.execute("SELECT seq FROM sqlite_sequence WHERE name = %s", [VIEWS])
            editor.last_view_id = (cursor.fetchone() or [0])[0]


def restore_last_view_id(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "sqlite":
        editor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [VIEWS])
        editor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [VIEWS, editor.last_view_id])


def fill_new_columns(apps: Any, editor: Any) -> None:
    apps.get_model("mvweb", "View").objects.update(place=F("pk"))
    key = apps.get_model("mvweb", "Product").objects.filter(pk=OuterRef("product")).values("key")
    confirmed = apps.get_model("mvweb", "Feedback").objects.exclude(product=None)
    confirmed.update(product_key=Subquery(key))


class Migration(migrations.Migration):
    dependencies = [
        ("mvweb", "0001_initial"),
    ]

    operations = [
        migrations.RunPython(note_last_view_id, migrations.RunPython.noop),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("import", "Import"),
                            ("sync", "Sync"),
                            ("removal", "Removal"),
                            ("edit", "Edit"),
                            ("undo", "Undo"),
                        ],
                        max_length=10,
                    ),
                ),
                ("title", models.TextField()),
                ("totals", models.JSONField()),
                ("is_undone", models.BooleanField(default=False)),
                ("created", models.DateTimeField(auto_now_add=True, db_index=True)),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="ChangedProduct",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
                ("before", models.TextField(blank=True)),
                ("after", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="KeptPicture",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("picture", models.CharField(db_index=True, max_length=64)),
            ],
        ),
        migrations.AlterModelOptions(
            name="view",
            options={"ordering": ["place", "pk"]},
        ),
        migrations.AddField(
            model_name="catalog",
            name="deleted",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="catalog",
            name="table_was_terminated",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="download",
            name="has_changed",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="feedback",
            name="product_key",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="garbage",
            name="due",
            field=models.DateTimeField(db_index=True, default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="view",
            name="is_synced",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="view",
            name="place",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="catalog",
            name="name",
            field=models.CharField(max_length=100),
        ),
        migrations.AddConstraint(
            model_name="catalog",
            constraint=models.UniqueConstraint(
                condition=models.Q(("deleted", None)), fields=("name",), name="one_living_per_name"
            ),
        ),
        migrations.AddField(
            model_name="change",
            name="catalog",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="changes",
                to="mvweb.catalog",
            ),
        ),
        migrations.AddField(
            model_name="change",
            name="job",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="change",
                to="mvweb.job",
            ),
        ),
        migrations.AddField(
            model_name="change",
            name="undid",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="mvweb.change",
            ),
        ),
        migrations.AddField(
            model_name="changedproduct",
            name="change",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="products",
                to="mvweb.change",
            ),
        ),
        migrations.AddField(
            model_name="keptpicture",
            name="change",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="pictures",
                to="mvweb.change",
            ),
        ),
        migrations.RunPython(restore_last_view_id, migrations.RunPython.noop),
        migrations.RunPython(fill_new_columns, migrations.RunPython.noop),
    ]
