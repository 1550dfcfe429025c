from django.db import models

from mvweb.models.catalog import Catalog, Product


class Feedback(models.Model):
    """A search that waits for an editor: confirmed if it has a product, else unresolved."""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="feedback")
    # The same for a search and for its repeats with more angles.
    visit = models.CharField(max_length=64)
    product = models.ForeignKey(Product, models.SET_NULL, null=True, related_name="+")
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
