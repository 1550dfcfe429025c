"""Closer comparisons of a query's few rivals. Each module is one kind of evidence."""
