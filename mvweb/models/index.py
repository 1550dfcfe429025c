from django.db import models

from mvweb.models.catalog import Catalog


class ActiveIndex(models.Model):
    """The version of a method's index that answers a catalogue's searches."""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="indexes")
    method = models.CharField(max_length=80)
    # What the user chose with --set, and every setting as it was when the index was fitted.
    overrides = models.JSONField(default=dict)
    settings = models.JSONField(default=dict)
    extractor = models.CharField(max_length=200)
    format = models.PositiveSmallIntegerField()
    # Changes with each fit. Appending a segment keeps it.
    version = models.CharField(max_length=32)
    # Array name -> storage key, for the fitted part and for each segment.
    fitted = models.JSONField(default=dict)
    segments = models.JSONField(default=list)
    # So many of the first segments hold the views that it was fitted on.
    fitted_segments = models.PositiveIntegerField(default=1)
    # Collection kind -> how many rows Milvus must hold for this index to be whole.
    stored_rows = models.JSONField(default=dict)
    view_count = models.PositiveIntegerField(default=0)
    updated = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["catalog", "method"], name="one_per_method")]
