"""What every command shares: a migrated database, one-line errors, and common options."""

import argparse
import os
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from mvweb.services.database import migrate_if_needed
from search.errors import InputError
from search.stores.base import StoreError


class MvwebCommand(BaseCommand):
    requires_system_checks = ()
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            migrate_if_needed()
            return super().execute(*args, **options)
        except (InputError, StoreError) as error:
            raise CommandError(error) from error
        except KeyboardInterrupt:
            raise CommandError("Interrupted", returncode=130) from None
        except BrokenPipeError:  # The reader, such as `head`, has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)

    def note(self, message: str) -> None:
        """For people; stdout is kept for results."""
        self.stderr.write(message, style_func=str)


def add_catalog(parser: CommandParser) -> None:
    parser.add_argument("--catalog", required=True, metavar="C", help="the catalogue's name")


def add_settings(parser: CommandParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=_key_and_value,
        metavar="KEY=VALUE",
        help="change one of the method's settings",
    )


def _key_and_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key.strip(), value.strip()
