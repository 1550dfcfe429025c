from django.db import models
from django.urls import reverse

from mvweb.models.catalog import Catalog
from mvweb.models.job import Job


class WithoutViews(models.Manager["Evaluation"]):
    def get_queryset(self) -> models.QuerySet[Evaluation]:
        return super().get_queryset().defer("views")


class Evaluation(models.Model):
    """One query set against one state of a catalogue. It keeps all that its results need."""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="evaluations")
    job = models.OneToOneField(Job, models.CASCADE, related_name="evaluation")
    query_set = models.TextField()
    relevance = models.CharField(max_length=10)
    seed = models.PositiveBigIntegerField()
    fingerprint = models.CharField(max_length=16)
    version = models.CharField(max_length=40)
    queries = models.JSONField()
    remarks = models.JSONField()
    # By key, the title, category and picture of each product that its pages show.
    products = models.JSONField(default=dict)
    # The key, file name and picture of each view that was searched. Only an export needs them.
    views = models.JSONField(default=list)
    created = models.DateTimeField(auto_now_add=True)

    objects = WithoutViews()

    class Meta:
        ordering = ["-pk"]
        base_manager_name = "objects"

    def get_absolute_url(self) -> str:
        return reverse("evaluation", args=[self.pk])

    @property
    def folder(self) -> str:
        return f"evaluations/{self.pk}"


class EvaluatedPicture(models.Model):
    """It keeps a picture that an evaluation's pages show."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="pictures")
    picture = models.CharField(max_length=64, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["evaluation", "picture"], name="one_evaluated_picture")
        ]


class StoredRun(models.Model):
    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="runs")
    method = models.CharField(max_length=80)
    fusion = models.CharField(max_length=20)
    settings = models.JSONField()
    summary = models.JSONField()
    outcomes = models.JSONField()

    class Meta:
        ordering = ["pk"]


class SpeedReport(models.Model):
    """What one `mvweb benchmark` measured."""

    data = models.TextField()
    machine = models.TextField()
    measurements = models.JSONField()
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
