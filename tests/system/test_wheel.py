import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHECK = """
import django, mvweb, worker.runner
from django.test import Client
assert "site" in mvweb.__file__, mvweb.__file__
for path in ("/accounts/setup/x/", "/static/mvweb/site.css"):
    print(Client(headers={"host": "localhost"}).get(path).status_code)
from importlib.metadata import requires
from importlib.resources import files
assert "site" in str(files("mvweb_print_models") / "PP-OCRv6_rec_small.onnx").split("/")
assert not any("rapidocr" in requirement for requirement in requires("mvweb"))
"""


@pytest.mark.real
def test_the_wheel_holds_its_templates_static_files_and_print_models(tmp_path):
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", site, ROOT], check=True
    )
    output = subprocess.check_output(
        [sys.executable, site / "bin/mvweb", "shell", "-v0", "-c", CHECK],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site), "MVWEB_HOME": str(tmp_path / "home")},
        text=True,
    )
    assert output.split() == ["404", "200"]
