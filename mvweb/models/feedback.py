from django.db import models

from mvweb.models.catalog import Catalog


class Feedback(models.Model):
    """A search that waits for an editor: confirmed if it has a product, else unresolved."""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="feedback")
    # The same for a search and for its repeats with more angles.
    visit = models.CharField(max_length=64)
    # By key, so that a confirmation outlasts the removal and the return of its product.
    product_key = models.TextField(blank=True)
    # The keys of the nearest products.
    suggestions = models.JSONField(default=list)
    created = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        ordering = ["-pk"]


class FeedbackPhoto(models.Model):
    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="photos")
    picture = models.CharField(max_length=64, db_index=True)

    class Meta:
        ordering = ["pk"]
