from django.db import models
from django.utils import timezone


class Download(models.Model):
    """What a link gave last time."""

    link = models.CharField(max_length=64, primary_key=True)  # The SHA-256 of the URL and its crop.
    conditions = models.JSONField()
    # Empty if the link has never given a picture.
    picture = models.CharField(max_length=64, db_index=True)
    # It has given different pictures at different times.
    has_changed = models.BooleanField(default=False)


class Garbage(models.Model):
    """A stored file or folder that is to be deleted once no import, job or backup is at work."""

    key = models.TextField()
    due = models.DateTimeField(default=timezone.now, db_index=True)
