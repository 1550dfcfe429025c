from django.db import models


class ApiToken(models.Model):
    """Only the SHA-256 is stored. A token is 256 random bits, so it needs no slow hash."""

    name = models.CharField(max_length=100, unique=True)
    digest = models.CharField(max_length=64, unique=True)
    is_editor = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
