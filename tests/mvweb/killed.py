"""Runs a command on the tests' database, and dies by SIGKILL before its n-th write.

python -m tests.mvweb.killed DATABASE N COMMAND...
"""

import os
import signal
import sys
from itertools import count

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection


def main(database, last_write, *command):
    writes = count(1)

    def dying(execute, sql, *rest):
        is_write = sql.startswith(("INSERT", "UPDATE", "DELETE"))
        is_job_claim = sql.startswith('UPDATE "mvweb_job" SET "state"')
        if is_job_claim or (is_write and next(writes) == int(last_write)):
            os.kill(os.getpid(), signal.SIGKILL)
        return execute(sql, *rest)

    os.environ["DJANGO_SETTINGS_MODULE"] = "mvweb.settings"
    settings.DATABASES["default"]["NAME"] = database
    django.setup()
    with connection.execute_wrapper(dying):
        call_command(*command)


if __name__ == "__main__":
    main(*sys.argv[1:])
