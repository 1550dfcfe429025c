from datetime import datetime, timedelta

from django.db import models
from django.urls import reverse

from mvweb.models.catalog import Catalog
from mvweb.models.job import Job

KEPT_FOR = timedelta(days=30)


class Change(models.Model):
    """One step in a catalogue's history, with all that is needed to undo it."""

    class Kind(models.TextChoices):
        IMPORT = "import"
        SYNC = "sync"
        REMOVAL = "removal"
        EDIT = "edit"
        UNDO = "undo"

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="changes")
    kind = models.CharField(max_length=10, choices=Kind)
    title = models.TextField()
    # The fields of `differences.Totals`.
    totals = models.JSONField()
    # The import that made it, if that ran as a job.
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="change")
    # The feedback and the queries that it gave another key: for each, its table, id and old key.
    relabelled = models.JSONField(default=list)
    is_undone = models.BooleanField(default=False)
    # The change that this one undid.
    undid = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        ordering = ["-pk"]

    def get_absolute_url(self) -> str:
        return reverse("change", args=[self.pk])

    @property
    def expires(self) -> datetime:
        return self.created + KEPT_FOR


class ChangedProduct(models.Model):
    change = models.ForeignKey(Change, models.CASCADE, related_name="products")
    key = models.TextField()
    # Each is a `contents.ProductState` in JSON, or empty if the product did not exist.
    before = models.TextField(blank=True)
    after = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]


class KeptPicture(models.Model):
    """Keeps the file of a picture that a change removed."""

    change = models.ForeignKey(Change, models.CASCADE, related_name="pictures")
    picture = models.CharField(max_length=64, db_index=True)
