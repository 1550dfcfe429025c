from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from mvweb.services.storage.locks import lock, require_sessions


def migrate_if_needed() -> None:
    require_sessions()
    with lock("migrate"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
