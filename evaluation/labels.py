"""What a run is called: its method's title, and whatever differs from that method's preset."""

from pathlib import PurePath

from search.methods import DEFAULT_METHOD, METHODS, TRAINED, get_method
from search.pipeline.method import AnyMethod

# These name a folder, a file or a model on the Hub, and their last part says enough.
PLACES = {"checkpoint", "tuned", "detector", "verdict_weights"}


def method_title(name: str) -> str:
    kind, _, model = name.partition(":")
    return f"{METHODS[kind].title} {model}".strip()


def label_of(name: str, method: AnyMethod, encoder_name: str = "") -> str:
    """`encoder_name` is that of the trained model which the method uses, if any."""
    kind, title = name.partition(":")[0], method_title(name)
    preset = get_method(kind).model_dump(mode="json")
    changed = {
        key: PurePath(value).name if key in PLACES else value
        for key, value in method.model_dump(mode="json").items()
        if value != preset.get(key)
    }
    remarks = []
    tuned = changed.pop("tuned", None)
    if encoder := changed.pop("checkpoint", None):
        if kind == DEFAULT_METHOD:
            # With a tuned model, `encoder_name` is that model's.
            remarks.append(f"on {encoder}" if tuned else f"on {encoder_name or encoder}")
        elif kind in TRAINED:
            title = f"{METHODS[kind].title} {encoder_name or encoder}"
        else:
            title = encoder_name or encoder
    if tuned:
        remarks.append(f"with {encoder_name or tuned}")
    if "verify" in changed:
        remarks.append("verified" if changed.pop("verify") else "unverified")
    remarks += [f"{key}={_as_typed(value)}" for key, value in changed.items()]
    return f"{title} ({', '.join(remarks)})" if remarks else title


def _as_typed(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_as_typed, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
