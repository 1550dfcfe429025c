"""Reads folders, archives and manifests into products and their pictures."""
