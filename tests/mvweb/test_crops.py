import io

import numpy as np
from PIL import Image

from search.images import HeldPhoto, Photo
from search.imaging import generated
from search.imaging.crops import Box
from tests.mvweb.shop import ODD_NAMES, keys, search


def test_a_crop_is_of_the_upright_photo(parts):
    pair = Image.fromarray(np.hstack([generated.snapshot(product, 5) for product in (2, 4)]))
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    pair.rotate(90, expand=True).save(file, "JPEG", exif=exif)
    for box, product in (("0,0,0.5,1", 2), ("0.5,0,1,1", 4)):
        cropped = HeldPhoto.of(Photo("", file.getvalue()), Box.parse(box))
        assert keys(search(parts, [cropped]))[0] == ODD_NAMES[product]
