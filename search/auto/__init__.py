"""The default method, which tunes and calibrates itself on the catalogue alone."""
