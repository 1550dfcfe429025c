from search.errors import InputError


class NotFoundError(InputError):
    http_status = 404


class NoIndexError(InputError):
    """The catalogue has pictures, but no usable index for this method."""

    http_status = 409
