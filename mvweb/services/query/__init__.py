"""Answering one search."""
