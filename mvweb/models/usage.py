from django.db import models

from mvweb.models.catalog import Catalog


class SearchCount(models.Model):
    """How many searches of one kind there were on a day."""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="search_counts")
    day = models.DateField(db_index=True)
    # A token's name. It is empty for the search page.
    caller = models.CharField(max_length=100, blank=True)
    # A verdict, or what stands in for it in a search that has none.
    outcome = models.CharField(max_length=10)
    # They took at most this long, and longer than the next lower step.
    milliseconds = models.PositiveIntegerField()
    count = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["catalog", "day", "caller", "outcome", "milliseconds"], name="one_count"
            )
        ]


class MissedWords(models.Model):
    """Typed words that found nothing."""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="missed_words")
    day = models.DateField(db_index=True)
    text = models.CharField(max_length=100)
    count = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["catalog", "day", "text"], name="one_miss")]
