from django.db import models

from mvweb.models.catalog import Catalog


class QueryList(models.Model):
    """A query set: photos with their right answers. (Django has the name `QuerySet`.)"""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="query_lists")
    name = models.TextField()
    # Its queries are offered on the search page.
    is_sample = models.BooleanField(default=False)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["catalog", "name"], name="one_per_name")]


class QueryPhoto(models.Model):
    query_list = models.ForeignKey(QueryList, models.CASCADE, related_name="photos")
    query = models.TextField()
    # The table and row that listed it.
    place = models.TextField(blank=True)
    product = models.TextField(blank=True)
    category = models.TextField(blank=True)
    picture = models.CharField(max_length=64, db_index=True)

    class Meta:
        ordering = ["pk"]
