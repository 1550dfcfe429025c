"""Reads text tables, workbooks and XML feeds as people save them. Every cell stays text."""
