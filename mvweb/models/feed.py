from django.db import models

from mvweb.models.catalog import Catalog


class Feed(models.Model):
    """A table at a URL, with which its catalogue is synced again and again."""

    class Hours(models.IntegerChoices):
        HOURLY = 1, "Every hour"
        SIX_HOURLY = 6, "Every six hours"
        DAILY = 24, "Every day"
        WEEKLY = 168, "Every week"

    catalog = models.OneToOneField(Catalog, models.CASCADE, related_name="feed")
    url = models.TextField()
    hours = models.PositiveSmallIntegerField(choices=Hours)
    due = models.DateTimeField(db_index=True)
    synced = models.DateTimeField()
