import uuid

from django.db import models

from mvweb.models.catalog import Catalog
from mvweb.models.job import Job


class TrainedModel(models.Model):
    """A network from the moment its training is queued. Its name is unique across catalogues."""

    name = models.SlugField(max_length=60, unique=True)
    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    kind = models.CharField(max_length=20)
    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="trained")
    job = models.OneToOneField(Job, models.CASCADE, related_name="model")
    init = models.CharField(max_length=60, blank=True)
    settings = models.JSONField()
    device = models.TextField(blank=True)
    # How many classes, training views and validation views it had.
    data = models.JSONField(default=dict)
    history = models.JSONField(default=list)
    # The validation scores of the encoder that a fine-tuned one was up against.
    baseline = models.JSONField(default=dict)
    is_ready = models.BooleanField(default=False)
    is_encoder = models.BooleanField(default=False)

    class Meta:
        ordering = ["-pk"]

    @property
    def folder(self) -> str:
        return f"models/{self.uid.hex}"

    @property
    def method(self) -> str:
        """The name of its index."""
        return f"{self.kind}:{self.name}"

    @property
    def scores(self) -> dict[str, float]:
        return self.history[-1] if self.history else {}
