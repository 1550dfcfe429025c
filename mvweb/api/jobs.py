from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from mvweb.api.auth import within_reach
from mvweb.api.schemas import PROBLEMS
from mvweb.models import Job

router = Router(tags=["Jobs"])


class JobJson(Schema):
    id: int
    title: str
    catalog: str = Field(validation_alias="catalog.name")
    state: Job.State
    stage: str
    done: int
    total: int
    seconds_left: float | None
    error: str
    created: datetime
    ended: datetime | None


class JobWithReport(JobJson):
    result: dict[str, Any] = Field(description="An import's report")
    log: str


@router.get("/jobs", response={200: list[JobJson], **PROBLEMS})
def list_jobs(request: HttpRequest) -> list[Job]:
    """The latest 100."""
    return list(_reachable(request).select_related("catalog").defer("log", "result")[:100])


@router.get("/jobs/{job}", response={200: JobWithReport, **PROBLEMS})
def get_job(request: HttpRequest, job: int) -> Job:
    return get_object_or_404(_reachable(request), pk=job)


def _reachable(request: HttpRequest) -> QuerySet[Job]:
    return Job.objects.filter(**within_reach(request, "catalog"))
