from typing import Any

from django.core.management.base import CommandError, CommandParser

from mvweb.management.base import MvwebCommand
from mvweb.models import ApiToken
from mvweb.services.access import tokens
from mvweb.services.catalog import catalogs


class Command(MvwebCommand):
    help = "Create, revoke or list API tokens"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["create", "revoke", "list"])
        parser.add_argument("name", nargs="?", metavar="NAME")
        parser.add_argument("--role", choices=["search", "editor"], default="search")
        parser.add_argument("--catalog", metavar="C", help="the only catalogue that it reaches")
        parser.add_argument(
            "--origin",
            action="append",
            default=[],
            metavar="URL",
            help="a site that may use it, which makes it publishable",
        )

    def handle(self, *, action: str, name: str | None, role: str, **options: Any) -> None:
        if action == "list":
            for token in ApiToken.objects.all():
                limits = [token.catalog.name, *token.origins] if token.catalog else []
                self.stdout.write(
                    "  ".join([f"{token.created:%Y-%m-%d}", token.role, token.name, *limits])
                )
        elif name is None:
            raise CommandError(f"`token {action}` needs a NAME")
        elif action == "create":
            catalog = None if options["catalog"] is None else catalogs.find(options["catalog"])
            self.stdout.write(tokens.create(name, role == "editor", catalog, options["origin"]))
        else:
            tokens.revoke(name)
