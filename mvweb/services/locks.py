from django.conf import settings
from filelock import FileLock


def lock(name: str) -> FileLock:
    """Held across processes and threads, and freed by the system when its holder dies."""
    return FileLock(settings.MVWEB.home / "locks" / name)
