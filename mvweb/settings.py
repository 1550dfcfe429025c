"""Django's settings. Users change them through the variables in `environment.py`."""

import secrets
from datetime import timedelta
from importlib import resources
from pathlib import Path
from typing import Any

import dj_database_url
from django.utils.csp import CSP
from filelock import FileLock

from mvweb.environment import read_environment

MVWEB = read_environment()
MVWEB.home.mkdir(mode=0o700, parents=True, exist_ok=True)
PACKAGE = Path(__file__).parent


def _kept_secret_key() -> str:
    file = MVWEB.home / "secret-key"
    with FileLock(MVWEB.home / "locks" / "secret-key"):
        if not file.exists() or not file.read_text():
            file.touch(mode=0o600)
            file.write_text(secrets.token_urlsafe(48))
        return file.read_text()


SECRET_KEY = MVWEB.secret_key or _kept_secret_key()
DEBUG = MVWEB.debug
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *MVWEB.allowed_hosts]

SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = MVWEB.https
SECURE_REDIRECT_EXEMPT = ["^(health|ready|metrics)$"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if MVWEB.https else 0
# Browsers refuse inline scripts, and anything from another host.
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "blob:", "data:"],
    "style-src": [CSP.SELF, CSP.UNSAFE_INLINE],
}
# Whether other hosts of the domain use TLS, and preloading, are for the domain's owner to say.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

INSTALLED_APPS = [
    "mvweb",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "corsheaders",
    "ninja",
]
MIDDLEWARE = [
    "mvweb.web.monitoring.observed",
    "django.middleware.security.SecurityMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "mvweb.web.middleware.Logins",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "mvweb.web.middleware.Roles",
    "mvweb.web.middleware.Refusals",
    "axes.middleware.AxesMiddleware",
]
# No address is open to other sites, except where `web.middleware.allow_shops` says so.
CORS_URLS_REGEX = "(?!)"
CORS_ALLOW_METHODS = ["GET", "POST"]
ROOT_URLCONF = "mvweb.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel has the templates inside the package, and a checkout beside it.
        "DIRS": [PACKAGE / "templates", PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["django.templatetags.static", "mvweb.web.tags"],
        },
    }
]

DATABASES: dict[str, Any] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": MVWEB.home / "mvweb.sqlite3",
        "CONN_MAX_AGE": None,
        # Without IMMEDIATE, a transaction that reads and then writes fails instead of waiting.
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
        },
    }
}
if MVWEB.database_url:
    DATABASES["default"] = dj_database_url.parse(
        MVWEB.database_url, conn_max_age=600, conn_health_checks=True
    )
TIME_ZONE = "UTC"
USE_I18N = False

MEDIA_ROOT = MVWEB.home / "files"
STORAGES: dict[str, Any] = {
    "default": {"BACKEND": "mvweb.storage.AtomicFileStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if MVWEB.s3_bucket:
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": MVWEB.s3_bucket,
            "endpoint_url": MVWEB.s3_endpoint or None,
            "region_name": MVWEB.s3_region,
            "access_key": MVWEB.s3_access_key,
            "secret_key": MVWEB.s3_secret_key,
            "max_memory_size": 32 << 20,
        },
    }
STATIC_URL = "/static/"
STATICFILES_DIRS = [("plotly", str(resources.files("plotly") / "package_data"))]
WHITENOISE_USE_FINDERS = True
# The import page streams a folder's files into one archive, and the server limits its size.
DATA_UPLOAD_MAX_NUMBER_FILES = 200_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # A preview sends one for each column of each sheet.
FILE_UPLOAD_MAX_MEMORY_SIZE = 16 << 20  # A few phone photos need not go through the disk.

CSRF_FAILURE_VIEW = "mvweb.web.accounts.form_expired"
LOGIN_REDIRECT_URL = "search"
LOGOUT_REDIRECT_URL = "login"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AXES_FAILURE_LIMIT, AXES_COOLOFF_TIME = 10, timedelta(minutes=10)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_CALLABLE = "mvweb.web.accounts.locked_out"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = False
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"traced": {"()": "mvweb.tracing.Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "traced"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "search": {"level": "INFO"},
        **{name: {"level": MVWEB.log_level} for name in ("mvweb", "worker")},
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
