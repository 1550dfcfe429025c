import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mvweb", "0008_fill_evaluation_records"),
    ]

    operations = [
        migrations.AddField(
            model_name="activeindex",
            name="fitted_segments",
            field=models.PositiveIntegerField(default=1),
        ),
        migrations.CreateModel(
            name="JournalEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveBigIntegerField()),
                ("products", models.JSONField()),
                (
                    "catalog",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="journal",
                        to="mvweb.catalog",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("catalog", "number"), name="one_per_edit")
                ],
            },
        ),
    ]
