"""What the pages' forms send. The templates lay the fields out themselves."""

from typing import Any

from django import forms
from django.http import QueryDict

from mvweb.models import Feed
from mvweb.services.catalog.filters import Condition, Where
from search.errors import InputError
from search.methods import DEFAULT_METHOD


class Form(forms.Form):
    @classmethod
    def read(cls, data: QueryDict) -> dict[str, Any]:
        """The clean values, or an `InputError` that names the first bad field."""
        form = cls(data)
        for name, errors in form.errors.items():
            raise InputError(f"{form[name].label}: {errors[0]}")
        return form.cleaned_data


class Texts(forms.Field):
    """A field that is sent any number of times."""

    widget = forms.MultipleHiddenInput


def optional_text() -> forms.CharField:
    return forms.CharField(required=False)


class PhotosForm(Form):
    catalog = forms.CharField(label="Catalogue")
    # The same for a search and for its repeats with more angles.
    visit = optional_text()
    crop = Texts(required=False)


class ConfirmationForm(PhotosForm):
    product = forms.CharField(strip=False)


class CountsForm(Form):
    catalog = forms.CharField(label="Catalogue")
    # These two have an item for each line of the list.
    product = Texts(required=False)
    count = Texts(required=False)

    def clean_count(self) -> list[int]:
        field, counts = forms.IntegerField(min_value=0), self.cleaned_data["count"]
        if len(counts) != len(self.cleaned_data["product"]):
            raise forms.ValidationError("Give one for each product.")
        return [field.clean(count) for count in counts]


class SearchForm(PhotosForm):
    method = forms.CharField(required=False, empty_value=DEFAULT_METHOD)
    fusion = optional_text()
    all = forms.BooleanField(required=False)
    # The page asks for a first answer, and then for the full one.
    quick = forms.BooleanField(required=False)
    # The full one will follow whatever the first says, so only that one is counted.
    more = forms.BooleanField(required=False)
    text = optional_text()
    distances = forms.BooleanField(required=False)
    words = optional_text()
    category = optional_text()
    attribute = optional_text()
    operator = forms.ChoiceField(
        required=False, choices=[(one, one) for one in ("=", "!=", "<", ">")]
    )
    value = optional_text()

    @staticmethod
    def where(values: dict[str, Any]) -> Where:
        conditions = [Condition(key, values[key]) for key in ("words", "category")]
        conditions.append(
            Condition(values["attribute"], values["value"], values["operator"] or "=")
        )
        return [condition for condition in conditions if condition.key and condition.value]


class NameForm(Form):
    name = forms.CharField()


class ProductForm(Form):
    key = forms.CharField(label="Item number")
    name = optional_text()
    category = optional_text()
    # These two have an item for each attribute.
    attribute = Texts(required=False)
    value = Texts(required=False)

    @staticmethod
    def attributes(values: dict[str, Any]) -> dict[str, str]:
        """Those that have a value."""
        pairs = zip(values["attribute"] or (), values["value"] or (), strict=False)
        filled = [
            (name.strip(), value.replace("\r\n", "\n").strip())
            for name, value in pairs
            if value.strip()
        ]
        if unnamed := [value for name, value in filled if not name]:
            raise InputError(f"The detail {unnamed[0][:40]!r} needs a name, such as size")
        return dict(filled)


class NewProductForm(ProductForm):
    clash = forms.ChoiceField(required=False, choices=[(one, one) for one in ("ADD", "TAKE_NEXT")])


class EditForm(ProductForm):
    # The attributes that the page showed. One that someone has added since then stays.
    shown = Texts(required=False)


class PickForm(Form):
    product = forms.CharField(strip=False, error_messages={"required": "Choose one from the list."})


class SelectionForm(Form):
    choice = forms.ChoiceField(choices=[(one, one) for one in ("set", "merge", "remove", "labels")])
    product = Texts(required=False)
    # All that pass the list's filter are meant, and not only those on its page.
    everything = forms.BooleanField(required=False)
    field = optional_text()
    value = optional_text()


class FindingForm(Form):
    choice = optional_text()
    kind = forms.CharField()
    product = Texts(required=False)
    picture = optional_text()
    # The key of the product that stays in a merge.
    keep = forms.CharField(required=False, strip=False)


class ImportForm(Form):
    catalog = forms.CharField(label="Catalogue")
    sync = forms.BooleanField(required=False)
    # The name of the folder that was chosen.
    label = optional_text()
    url = optional_text()
    hours = forms.TypedChoiceField(required=False, choices=Feed.Hours.choices, coerce=int)


class FeedForm(Form):
    choice = forms.ChoiceField(choices=[(one, one) for one in ("save", "sync", "preview", "stop")])
    hours = forms.TypedChoiceField(choices=Feed.Hours.choices, coerce=int)


class PreviewForm(Form):
    """Without a choice, the preview is imported."""

    choice = forms.ChoiceField(
        required=False, choices=[(one, one) for one in ("discard", "suffix", "file", "reread")]
    )
    # One for each column that the page showed. It is empty if its question is still open.
    role = Texts(required=False)
    encoding = forms.CharField(required=False)
    name_encoding = forms.CharField(required=False)
    base_url = forms.CharField(required=False)
    top_folder = forms.ChoiceField(
        required=False, choices=[(one, one) for one in ("category", "wrapping", "product")]
    )
    # When the preview that the page showed was made.
    seen = forms.DateTimeField(required=False)


class FeedbackForm(Form):
    choice = optional_text()
    product = forms.CharField(required=False, strip=False)
    # Of a new product.
    name = optional_text()


class EmptyHistoryForm(Form):
    # The newest change that the page showed.
    newest = forms.IntegerField(required=False)


class DeletionForm(Form):
    # The id of the catalogue that the dialog described.
    shown = forms.IntegerField(required=False)


class TokenForm(Form):
    name = forms.CharField()
    role = optional_text()
    # Empty for all of them.
    catalog = optional_text()
    form_id = optional_text()


class StorefrontForm(Form):
    address = forms.RegexField(
        r"^https?://[^\s/{]+\S*$",
        required=False,
        max_length=500,
        label="Your shop's address",
        error_messages={"invalid": "It must begin with https:// or http://."},
    )
    currency = forms.CharField(required=False, max_length=5)
    public_attributes = Texts(required=False)
    colour = forms.RegexField(r"^#[0-9a-fA-F]{6}$")
    button = forms.CharField(required=False, max_length=60)


class SitesForm(Form):
    sites = forms.CharField()


class QuerySetForm(Form):
    catalog = forms.CharField(label="Catalogue")
    name = forms.CharField()


class EvaluationForm(Form):
    # A catalogue's id, and after a colon that of its query set, if views are not to be held out.
    data = forms.RegexField(r"^\d+(:\d+)?$", label="Catalogue and queries")  # type: ignore[assignment]
    method = Texts(required=False)
    relevance = forms.CharField(required=False, empty_value="product")
    seed = forms.IntegerField(required=False)
    verify = forms.NullBooleanField()


class TrainingForm(Form):
    catalog = optional_text()
    # The kind of model, and after a space its preset.
    model = forms.CharField(required=False, empty_value="finetune")
    name = optional_text()
    init = optional_text()
    # The recipe checks these.
    epochs = optional_text()
    batch_size = optional_text()
    learning_rate = optional_text()
