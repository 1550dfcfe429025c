import subprocess
import sys

import numpy as np
import pytest

from search.errors import InputError
from search.images import decode
from search.library import Catalog
from tests.helpers import documented, photo, saved, shop, write


def test_the_documented_examples_run_without_django_or_celery(tiny, tmp_path):
    shown = {"lime-1": photo(1), "lime-2": photo(1, 1), "kiwi-1": photo(2), "query": photo(2, 9)}
    shown |= {"front": photo(3, 8), "side": photo(3, 9)}
    write(tmp_path, {f"{name}.jpg": one.data for name, one in shown.items()})
    write(tmp_path, {"queries.csv": "query,product,image\na,p3,front.jpg\nb,p2,query.jpg"})
    write(tmp_path / "photos", shop(range(4)))
    program = f"""
import sys
sys.modules["django"] = sys.modules["celery"] = None  # Importing either now fails.
from search import dense
from search.auto import method
method.AUTO = method.Auto(checkpoint={tiny!r}, detector="none", synthetic_views=24)
dense.SIGLIP2 = dense.Embedding(checkpoint={tiny!r})
{"".join(documented("library.md"))}
print([trace.name for trace in figure.data][:2])"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    found, _, *rows, lower, traces = output.splitlines()
    assert (found.split()[0], lower.split(maxsplit=1)[1]) == ("p3", "['kiwi-1.jpg']")
    assert [row.split()[:3:2] for row in rows] == [["auto", "100.0%"], ["siglip2", "100.0%"]]
    assert "SigLIP 2 EF-AVG (1.000)" in traces


@pytest.mark.parametrize("method", ["auto", "siglip2", "svt"])
def test_paths_images_arrays_and_a_saved_copy_give_one_answer(tiny, tmp_path, method):
    settings = {"auto": {"detector": "none", "synthetic_views": 24}, "siglip2": {}}.get(method)
    settings = {} if settings is None else {"checkpoint": tiny, **settings}
    source = write(tmp_path / "shop", shop(range(4)) | {"c0/p0/broken.jpg": "text"})
    write(source, {"details.csv": "sku,name,category\np2,Tea,Drinks\np3,Jam,"})
    with pytest.warns(UserWarning, match=r"1 left out, such as .*broken\.jpg"):
        catalog = Catalog.build(source, method, **settings)
    categories = {one.key: one.category for one in catalog.products}
    assert categories == {
        "p0": "c0",
        "p1": "c1",
        "p2": "Drinks",
        "p3": "c1",
    }
    catalog.save(tmp_path / "shop.npz")
    [path], image = saved(tmp_path, [photo(2, 9)]), decode(photo(2, 9))
    found = catalog.search(path, top=3)
    assert (found.keys[0], len(found.keys)) == ("p2", 3)
    assert Catalog.load(tmp_path / "shop.npz").search(path, top=3) == found
    assert catalog.search(image) == catalog.search(np.asarray(image))
    assert catalog.search(image).keys[0] == "p2"
    with pytest.raises(InputError, match="must be uint8"):
        catalog.search(np.zeros((8, 8, 3)))
    with pytest.raises(InputError, match="not a saved catalogue"):
        Catalog.load(path)
