"""The Celery app. A message carries only a job's id; the job itself is a database row."""

import ssl

from celery import Celery
from django.conf import settings
from kombu import Queue

QUEUES = ("cpu", "gpu")
BROKER_FILE = settings.MVWEB.home / "broker.sqlite3"

app = Celery("mvweb")
app.conf.update(
    broker_url=settings.MVWEB.broker_url or f"sqla+sqlite:///{BROKER_FILE}",
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_queues=[Queue(name, routing_key=name) for name in QUEUES],
    task_default_queue="cpu",
    task_ignore_result=True,
    # A prefork child hangs once its parent has used TensorFlow.
    worker_pool="solo",
    worker_concurrency=1,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)

if (settings.MVWEB.broker_url or "").startswith("rediss:"):
    # Left to itself, Celery accepts any certificate.
    app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}

if not settings.MVWEB.broker_url:
    from kombu.transport.sqlalchemy import Transport

    Transport.polling_interval = 0.1  # As a transport option, it would reach SQLAlchemy and fail.
    app.conf.broker_transport_options = {"connect_args": {"timeout": 30}}
