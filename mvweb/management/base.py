"""What every command shares: a migrated database, one-line errors, and common options."""

import argparse
import os
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import OperationalError

from mvweb.services.storage.database import migrate_if_needed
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
        except KeyboardInterrupt:
            raise CommandError("Interrupted", returncode=130) from None
        except BrokenPipeError:  # The reader, such as `head`, has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except (InputError, StoreError, OSError, OperationalError) as error:
            raise CommandError(str(error).partition("\n")[0]) from error

    def note(self, message: str) -> None:
        """For people; stdout is kept for results."""
        self.stderr.write(message, style_func=str)


def add_catalog(parser: CommandParser) -> None:
    parser.add_argument("--catalog", required=True, metavar="C", help="the catalogue's name")


def add_settings(parser: CommandParser) -> None:
    add_pairs(parser, "--set", "change one of the method's settings")


def add_pairs(parser: CommandParser, option: str, meaning: str, form: str = "KEY=VALUE") -> None:
    parser.add_argument(
        option, action="append", default=[], type=_key_and_value, metavar=form, help=meaning
    )


def _key_and_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key.strip(), value.strip()
