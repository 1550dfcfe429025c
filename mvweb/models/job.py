from django.db import models
from django.urls import reverse
from django.utils import timezone

from mvweb.models.catalog import Catalog


class Job(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    kind = models.CharField(max_length=20)
    title = models.TextField()
    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="jobs")
    params = models.JSONField(default=dict)
    queue = models.CharField(max_length=20, default="cpu")

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    owner = models.TextField(blank=True)
    # When its message was last sent while it is queued, and its last sign of life while it runs.
    touched = models.DateTimeField(default=timezone.now)
    crashes = models.PositiveSmallIntegerField(default=0)

    stage = models.TextField(blank=True)
    stage_started = models.DateTimeField(default=timezone.now)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    log = models.TextField(blank=True)
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)

    created = models.DateTimeField(auto_now_add=True)
    ended = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

    @property
    def badge(self) -> tuple[str, str]:
        """The state whose colour it has, and its words. A preview that is done is not over."""
        if self.kind == "preview" and self.state == Job.State.DONE:
            return Job.State.RUNNING, "Ready to import"
        return self.state, self.get_state_display()

    @property
    def can_retry(self) -> bool:
        return self.state in RETRYABLE

    @property
    def seconds_left(self) -> float | None:
        """Of the current stage, at its pace so far."""
        if self.state != Job.State.RUNNING or not 0 < self.done < self.total:
            return None
        elapsed = (timezone.now() - self.stage_started).total_seconds()
        return elapsed / self.done * (self.total - self.done)


ACTIVE = (Job.State.QUEUED, Job.State.RUNNING)
# The kinds that change their catalogue, and have a result once they have.
IMPORTS = ("ingest", "feed")
RETRYABLE = (Job.State.FAILED, Job.State.CANCELLED)
