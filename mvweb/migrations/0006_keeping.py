from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mvweb", "0005_storefront"),
    ]

    operations = [
        migrations.AddField(
            model_name="catalog",
            name="dismissed",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="catalog",
            name="is_synced",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="change",
            name="relabelled",
            field=models.JSONField(default=list),
        ),
    ]
