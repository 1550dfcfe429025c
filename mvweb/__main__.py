"""The `mvweb` command, which is Django's `manage.py` with this project's settings."""

import io
import os
import sys
from importlib import import_module

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from mvweb import __version__


def main() -> None:
    if sys.argv[1:] == ["--version"]:
        print(__version__)
        return
    # Cron's locale may lack a character of a product's name, which must not stop a command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # The work is spread over the cores already, and BLAS threads that spin would slow the encoder.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ["DJANGO_SETTINGS_MODULE"] = "mvweb.settings"
    try:
        import_module("mvweb.settings")
    except (ImproperlyConfigured, OSError) as error:
        sys.exit(f"Cannot start: {error}")
    execute_from_command_line(["mvweb", *sys.argv[1:]])


if __name__ == "__main__":
    main()
