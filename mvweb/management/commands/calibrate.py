from collections import defaultdict
from pathlib import Path
from typing import Any, cast

from django.core.management.base import CommandParser
from django.utils.text import slugify

from evaluation import verdict
from mvweb.management.base import MvwebCommand
from mvweb.management.terminal import progress_bar
from mvweb.services.indexes import presets
from search.auto.method import Auto
from search.methods import DEFAULT_METHOD


class Command(MvwebCommand):
    help = "Fit the weights of the verdict on labelled photos. No catalogue is changed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "folder", type=Path, metavar="DIR", help="where the weights are written"
        )
        parser.add_argument(
            "--data",
            action="append",
            nargs=3,
            required=True,
            metavar=("GROUP", "SOURCE", "QUERIES"),
            help="a catalogue and its query set; sets that share photos belong in one group",
        )

    def handle(self, *, folder: Path, data: list[list[str]], **_: Any) -> None:
        method = cast(Auto, presets.configured(None, DEFAULT_METHOD, {}))
        folder.mkdir(parents=True, exist_ok=True)
        groups, store = defaultdict(list), verdict.FileStore()
        with progress_bar() as bar:
            sets = [
                (group, verdict.read_set(Path(source), Path(asked), store, bar))
                for group, source, asked in data
            ]
            for group, data_set in sets:
                groups[group].append(verdict.examples(data_set, method))
        fitted = {"weights": verdict.fit_weights(groups)}
        for number, group in enumerate(groups if len(groups) > 1 else ()):
            others = {name: sets for name, sets in groups.items() if name != group}
            fitted[f"without-{slugify(group) or number}"] = verdict.fit_weights(others)
        for name, weights in fitted.items():
            (folder / f"{name}.json").write_text(weights.model_dump_json(indent=2) + "\n")
            self.stdout.write(f"Wrote {folder / name}.json.")
