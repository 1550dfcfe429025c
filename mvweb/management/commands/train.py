from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand, add_catalog, add_settings
from mvweb.management.terminal import run_job
from mvweb.services import jobs
from mvweb.services.catalog import catalogs
from mvweb.services.experiments import trained_models
from search.training.recipes import RECIPES


class Command(MvwebCommand):
    help = "Train a network on a catalogue, and build its index"

    def add_arguments(self, parser: CommandParser) -> None:
        add_catalog(parser)
        parser.add_argument("--model", required=True, choices=list(RECIPES))
        parser.add_argument("--init", default="", metavar="MODEL", help="start from this model")
        parser.add_argument("--name", default="", help="an unfinished model's name resumes it")
        add_settings(parser)

    def handle(self, *, model: str, init: str, name: str, **options: Any) -> None:
        catalog = catalogs.find(options["catalog"])
        unfinished = catalog.trained.filter(name=name, kind=model, is_ready=False).first()
        if unfinished and not options["set"]:
            jobs.retry(job := unfinished.job, is_sent=False)
        else:
            job = trained_models.create_job(catalog, model, dict(options["set"]), init, name)
        self.note(job.title)
        result = run_job(job).model
        self.note(result.outcome or f"Validation top-1: {result.scores['top1']:.1%}")
        self.stdout.write(result.name)
