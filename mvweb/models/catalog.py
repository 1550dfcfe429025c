import uuid

from django.db import models
from django.urls import reverse

from search.sources.markup import without_entities


class LivingCatalogs(models.Manager["Catalog"]):
    def get_queryset(self) -> models.QuerySet[Catalog]:
        return super().get_queryset().filter(deleted=None)


class Catalog(models.Model):
    name = models.CharField(max_length=100)
    # Names its index files and Milvus collections, so that installations can share a server.
    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    # Grows whenever anything in it changes, so that a process knows when to open its index again.
    edits = models.PositiveBigIntegerField(default=0)
    # Kept here so that pages need not count a large catalogue.
    product_count = models.PositiveIntegerField(default=0)
    view_count = models.PositiveIntegerField(default=0)
    # Whether the last table that was imported ended in a line break, as the next one should.
    table_was_terminated = models.BooleanField(default=False)
    # The fields of `Choices` that its last import was read with.
    import_choices = models.JSONField(default=dict)
    # A sync has made it equal to a source, and the next one would overwrite edits.
    is_synced = models.BooleanField(default=False)
    # The names of the health check's findings that an editor has found to be wrong.
    dismissed = models.JSONField(default=list)
    # The fields of `storefront.Storefront`.
    storefront = models.JSONField(default=dict)
    created = models.DateTimeField(auto_now_add=True)
    # A deleted catalogue is empty and hidden, and stays for as long as it can be restored.
    deleted = models.DateTimeField(null=True)

    objects = LivingCatalogs()
    with_deleted = models.Manager["Catalog"]()

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(deleted=None), name="one_living_per_name"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("catalog", args=[self.name])


class JournalEntry(models.Model):
    """Which products one of the latest edits touched, so that a process reads only those again."""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="journal", db_index=False)
    # The catalogue's `edits` after it.
    number = models.PositiveBigIntegerField()
    # Their ids.
    products = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["catalog", "number"], name="one_per_edit")]


class Product(models.Model):
    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="products")
    key = models.TextField()
    name = models.TextField(blank=True)
    category = models.TextField(blank=True)
    attributes = models.JSONField(default=dict)
    # Its key, name, category and codes in folded case, since SQLite folds only ASCII.
    words = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["catalog", "key"], name="one_per_key")]

    def get_absolute_url(self) -> str:
        return reverse("product", args=[self.pk])

    @property
    def title(self) -> str:
        return without_entities(self.name) or self.key


class Facet(models.Model):
    """A value by which a product can be filtered, or under an empty name one of its codes."""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="facets", db_index=False)
    product = models.ForeignKey(Product, models.CASCADE, related_name="facets")
    name = models.TextField()
    value = models.TextField()
    # The value as it was written, before its case was folded.
    label = models.TextField()
    # The amount that it states, if it is one.
    number = models.FloatField(null=True)

    class Meta:
        indexes = [models.Index(fields=["catalog", "name", "value", "product"], name="by_value")]


class View(models.Model):
    """One picture of a product. `picture` is the SHA-256 of its file."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="views")
    picture = models.CharField(max_length=64, db_index=True)
    file_name = models.TextField()
    # It came from a confirmed search, so a sync keeps it.
    is_confirmed = models.BooleanField(default=False)
    # A sync added it, so a sync that was already running may replace it.
    is_synced = models.BooleanField(default=False)
    # Orders a product's views. One that is restored has a new id, and returns to its old place.
    place = models.PositiveBigIntegerField(default=0)

    class Meta:
        ordering = ["place", "pk"]
        constraints = [models.UniqueConstraint(fields=["product", "picture"], name="one_per_file")]
        indexes = [
            models.Index(
                fields=["product"], condition=models.Q(is_confirmed=True), name="confirmed"
            )
        ]

    @property
    def base_name(self) -> str:
        return self.file_name.rpartition("/")[2]
