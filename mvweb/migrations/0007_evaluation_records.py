import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mvweb", "0006_keeping"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="evaluation",
            options={"base_manager_name": "objects", "ordering": ["-pk"]},
        ),
        migrations.AddField(
            model_name="evaluation",
            name="products",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="evaluation",
            name="views",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="trainedmodel",
            name="contest",
            field=models.JSONField(default=dict),
        ),
        migrations.CreateModel(
            name="EvaluatedPicture",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("picture", models.CharField(db_index=True, max_length=64)),
                (
                    "evaluation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pictures",
                        to="mvweb.evaluation",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("evaluation", "picture"), name="one_evaluated_picture"
                    )
                ],
            },
        ),
    ]
