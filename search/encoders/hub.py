"""Files of models on the Hugging Face Hub. Its client is slow to import, so that is put off."""

from pathlib import Path

from search.errors import InputError

# The client's sockets overflow at a timeout of 25 days, which people set to mean "never".
LONGEST_TIMEOUT_SECONDS = 24 * 3600


def cached(model: str, file: str) -> Path | None:
    """The file if it has been downloaded. This never contacts the Hub."""
    import huggingface_hub as client

    try:
        found = client.try_to_load_from_cache(model, file)
    except client.errors.HFValidationError:
        return None
    return Path(found) if isinstance(found, str) else None


def download(model: str, file: str, remedy: str) -> Path | None:
    """None if the model has no such file. `remedy` says how to do without the Hub."""
    import huggingface_hub as client

    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        timeout = min(getattr(client.constants, name), LONGEST_TIMEOUT_SECONDS)
        setattr(client.constants, name, timeout)
    try:
        if client.try_to_load_from_cache(model, file) is client._CACHED_NO_EXIST:
            return None
        return Path(client.hf_hub_download(model, file))
    except client.errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # The client raises its HTTP library's errors as well as its own.
        raise InputError(
            f"{model} is not a folder, and downloading its {file} from Hugging Face failed "
            f"({type(error).__name__}). Check the name and the connection, or {remedy}."
        ) from error
