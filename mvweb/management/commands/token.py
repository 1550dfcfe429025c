from typing import Any

from django.core.management.base import CommandError, CommandParser

from mvweb.management.base import MvwebCommand
from mvweb.models import ApiToken
from mvweb.services.access import tokens


class Command(MvwebCommand):
    help = "Create, revoke or list API tokens"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["create", "revoke", "list"])
        parser.add_argument("name", nargs="?", metavar="NAME")
        parser.add_argument("--role", choices=["search", "editor"], default="search")

    def handle(self, *, action: str, name: str | None, role: str, **_: Any) -> None:
        if action == "list":
            for token in ApiToken.objects.all():
                role = "editor" if token.is_editor else "search"
                self.stdout.write(f"{token.created:%Y-%m-%d}  {role}  {token.name}")
        elif name is None:
            raise CommandError(f"`token {action}` needs a NAME")
        elif action == "create":
            self.stdout.write(tokens.create(name, role == "editor"))
        else:
            tokens.revoke(name)
