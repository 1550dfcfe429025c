"""Evaluations, their query sets, and trained models."""
