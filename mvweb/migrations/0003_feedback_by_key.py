from django.db import migrations


class Migration(migrations.Migration):
    """Apart from the one before, since PostgreSQL cannot alter a table that it has just updated."""

    dependencies = [("mvweb", "0002_history")]

    operations = [
        migrations.RemoveField(model_name="feedback", name="product"),
        migrations.RemoveField(model_name="catalog", name="revision"),
    ]
