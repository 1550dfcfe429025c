import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mvweb", "0008_fill_evaluation_records"),
    ]

    operations = [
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
            ],
        ),
        migrations.AddField(
            model_name="activeindex",
            name="fitted_segments",
            field=models.PositiveIntegerField(default=1),
        ),
        migrations.AddIndex(
            model_name="view",
            index=models.Index(
                condition=models.Q(("is_confirmed", True)), fields=["product"], name="confirmed"
            ),
        ),
        migrations.AddField(
            model_name="journalentry",
            name="catalog",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="journal",
                to="mvweb.catalog",
            ),
        ),
        migrations.AddConstraint(
            model_name="journalentry",
            constraint=models.UniqueConstraint(fields=("catalog", "number"), name="one_per_edit"),
        ),
    ]
