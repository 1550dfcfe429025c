from search.errors import InputError


class NotFoundError(InputError):
    http_status = 404


class ForbiddenError(InputError):
    http_status = 403


class TooManyError(InputError):
    """A rate limit has been reached."""

    http_status = 429


class NoIndexError(InputError):
    """The catalogue has pictures, but no usable index for this method."""

    http_status = 409


class BusyError(InputError):
    """The same request may well succeed in a moment."""

    http_status = 503


def as_refusal(error: Exception) -> InputError:
    """Also of the database's `DataError`, such as PostgreSQL's at a NUL character."""
    if isinstance(error, InputError):
        return error
    return InputError(f"The database cannot take this value: {str(error).splitlines()[0]}")
