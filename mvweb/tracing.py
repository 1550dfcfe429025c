"""Marks each log line with the request or job that wrote it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_current = ContextVar("trace", default="")


@contextmanager
def traced(label: str) -> Iterator[None]:
    token = _current.set(label)
    try:
        yield
    finally:
        _current.reset(token)


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line, label = super().format(record), _current.get()
        return f"{self.formatTime(record)} {record.levelname} {label} {line}" if label else line
