"""Measures accuracy and speed. Like `search`, it needs neither Django nor Celery."""
