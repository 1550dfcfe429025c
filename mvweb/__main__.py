"""The `mvweb` command, which is Django's `manage.py` with this project's settings."""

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
    os.environ["DJANGO_SETTINGS_MODULE"] = "mvweb.settings"
    try:
        import_module("mvweb.settings")
    except (ImproperlyConfigured, OSError) as error:
        sys.exit(f"Cannot start: {error}")
    execute_from_command_line(["mvweb", *sys.argv[1:]])


if __name__ == "__main__":
    main()
