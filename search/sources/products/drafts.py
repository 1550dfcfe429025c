"""A product as the rows so far describe it."""

from search.sources.roles import CATEGORIES, CATEGORY_SEPARATOR

# Between the values of one attribute.
SEPARATOR = ", "
# The place in the gallery of a picture that states none, and of a variant's picture.
UNPLACED = 10**9
VARIANT_PLACE = UNPLACED + 1


class Draft:
    __slots__ = ("attributes", "categories", "name", "pictures", "places", "row")

    def __init__(self, row: int) -> None:
        self.row = row
        self.name = ""
        self.categories: tuple[str, ...] = ()
        self.attributes: dict[str, str] = {}
        self.pictures: list[str] = []
        # The places in the gallery that the table states for some of them.
        self.places: dict[str, int] | None = None

    def add_picture(self, reference: str, place: int = UNPLACED) -> None:
        self.pictures.append(reference)
        if place != UNPLACED:
            self.places = self.places or {}
            self.places[reference] = min(place, self.places.get(reference, place))

    def add_category(self, path: str) -> None:
        if path not in self.categories:
            self.categories += (path,)

    def with_value(self, name: str, value: str) -> str:
        """The attribute with all its distinct values, including this one."""
        held = self.attributes.get(name)
        if held is None:
            return value
        if held == value or SEPARATOR + value + SEPARATOR in SEPARATOR + held + SEPARATOR:
            return held
        return held + SEPARATOR + value

    def settle_category(self) -> str:
        """The first path that does not merely lead to another. An attribute lists several."""
        paths = self.categories
        if len(paths) > 1:
            ancestors = {path[:end] for path in paths for end in _level_ends(path)}
            paths = tuple(path for path in paths if path not in ancestors)
        if len(paths) > 1:
            self.attributes.setdefault(CATEGORIES, CATEGORY_SEPARATOR.join(paths))
        return paths[0] if paths else ""

    def gallery(self) -> list[str]:
        """Each picture once, in the order of their places and else of their rows."""
        if len(self.pictures) < 2:
            return self.pictures
        places = self.places or {}
        return sorted(dict.fromkeys(self.pictures), key=lambda one: places.get(one, UNPLACED))


def _level_ends(path: str) -> list[int]:
    return [at for at in range(len(path)) if path.startswith(" > ", at)]
