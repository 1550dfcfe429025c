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
    # The top-1 of the default search with it and with the `current` encoder, and if it `has_won`.
    contest = models.JSONField(default=dict)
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

    @property
    def outcome(self) -> str:
        """What came of its contest, if it has had one."""
        result = self.contest
        if "tuned" not in result:
            return "Not adopted: no product has a second picture to try it with." if result else ""
        rates = f"{result['tuned']:.0%} against {result['current']:.0%}"
        if result["has_won"]:
            return f"Adopted: search was better, {rates}."
        was = "worse" if result["tuned"] < result["current"] else "no better"
        return f"Not adopted: search was {was}, {rates}."
