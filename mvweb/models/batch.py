from django.db import models


class Batch(models.Model):
    """Pictures whose features any worker may compute. Deleting the row claims them."""

    group = models.UUIDField(db_index=True)
    method = models.CharField(max_length=80)
    settings = models.JSONField()
    pictures = models.JSONField()
