from django.db import models


class Download(models.Model):
    """What a link gave last time."""

    link = models.CharField(max_length=64, primary_key=True)  # The SHA-256 of the URL and its crop.
    conditions = models.JSONField()
    picture = models.CharField(max_length=64, db_index=True)


class Garbage(models.Model):
    """A stored file or folder that is to be deleted once no import, job or backup is at work."""

    key = models.TextField()
