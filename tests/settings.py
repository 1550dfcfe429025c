"""The product's settings, with a throwaway data folder and the tiny network."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from tests.tiny import write_tiny_checkpoint

SCRATCH = Path(tempfile.mkdtemp(prefix="mvweb-tests-"))
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
for name in [name for name in os.environ if name.startswith("MVWEB_")]:
    if not name.startswith("MVWEB_TEST_"):
        del os.environ[name]
# Else each of the many processes that the tests start would compile the sources again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.update(
    MVWEB_HOME=str(SCRATCH / "home"),
    # Compiled networks are named by their weights, so runs can share them.
    MVWEB_CACHE=str(Path(__file__).parents[1] / ".pytest_cache" / "mvweb"),
    MVWEB_ENCODER=str(write_tiny_checkpoint(SCRATCH / "tiny")),
    MVWEB_DETECTOR="none",
    MVWEB_SYNTHETIC_VIEWS="24",
)

from mvweb.settings import *  # noqa: E402, F403

DATABASES["default"]["TEST"] = {"NAME": str(SCRATCH / "test.sqlite3")}  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
