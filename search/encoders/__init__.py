"""The networks that turn pictures and names into vectors, and their compiled runtime."""
