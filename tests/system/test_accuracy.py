"""The slowest test. Its file's name lets it start early, so that no core waits for it."""

import json

import pytest

from evaluation.speed.installation import Installation


@pytest.mark.real
def test_accuracy_on_real_photos(data, tmp_path):
    mvweb = Installation(tmp_path / "home")
    mvweb.run("ingest", data / "grocery-studio.csv", "--catalog", "shop")
    options = ["--catalog=shop", "--json", "--queries", data / "grocery-quick-3.csv"]
    # They would double the time, and do not move this set's top-1. Other tests have them.
    options += ["--set=detector=none", "--set=read_print=false"]

    def is_right(line):
        answer = json.loads(line)
        return answer["query"].startswith(f"{answer['results'][0]['product']}-")

    right = list(map(is_right, mvweb.run("search", *options).splitlines()))
    assert len(right) == 81
    assert sum(right) >= 71
