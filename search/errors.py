class InputError(Exception):
    """A problem that the user can fix. Its message is shown to them as it is."""

    http_status = 400
