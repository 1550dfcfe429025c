from django.db import models

from mvweb.models.catalog import Catalog


class ApiToken(models.Model):
    """Only the SHA-256 is stored. A token is 256 random bits, so it needs no slow hash."""

    name = models.CharField(max_length=100, unique=True)
    digest = models.CharField(max_length=64, unique=True)
    is_editor = models.BooleanField(default=False)
    # If it has one, it reaches no other.
    catalog = models.ForeignKey(Catalog, models.CASCADE, null=True, related_name="tokens")
    # The sites that may use it. With any, it is publishable, and so no secret to hide.
    origins = models.JSONField(default=list)
    published_key = models.TextField(blank=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    @property
    def is_publishable(self) -> bool:
        return bool(self.origins)

    @property
    def role(self) -> str:
        return "publishable" if self.is_publishable else "editor" if self.is_editor else "search"
