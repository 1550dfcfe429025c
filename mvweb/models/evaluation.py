from django.db import models
from django.urls import reverse

from mvweb.models.catalog import Catalog
from mvweb.models.job import Job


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
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def get_absolute_url(self) -> str:
        return reverse("evaluation", args=[self.pk])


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
