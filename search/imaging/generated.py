"""Made-up packaged goods and phone-like photos of them, for the offline demo and for tests."""

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

SIDE = 384
SYLLABLES = ("ba", "ko", "mi", "zu", "ter", "lo", "van", "ri", "sel", "du", "pa", "nix")


def package(product: int) -> Image.Image:
    """The front of a package. Its number alone decides how it looks."""
    random = np.random.default_rng(product)

    # Steps of irrational size keep the main colours of neighbouring numbers far apart.
    main = (np.array([0.8192, 0.6710, 0.5497]) * (product + 1) + 0.3) % 1 * 255

    def colour(spread: float = 70) -> tuple[int, ...]:
        return tuple((main + random.normal(0, spread, 3)).clip(0, 255).astype(int).tolist())

    image = Image.new("RGB", (260, 340), colour(0))
    draw = ImageDraw.Draw(image)
    for _ in range(40):
        x, y = random.integers(0, image.size).tolist()
        radius, sides, turn = random.integers((6, 3, 0), (36, 7, 90)).tolist()
        draw.regular_polygon((x, y, radius), sides, turn, fill=colour())
    brand = "".join(random.choice(SYLLABLES, 3)).title()
    draw.rounded_rectangle((16, 120, 244, 220), 14, fill="white")
    for text, height, size in ((brand, 156, 42), (f"No. {product}", 198, 24)):
        draw.text((130, height), text, "black", ImageFont.load_default(size), anchor="mm")
    return image


def snapshot(product: int, shot: int) -> Image.Image:
    """That package, turned, moved and lit differently for each shot."""
    random = np.random.default_rng([product, shot])
    front = package(product).convert("RGBA")
    scale = random.uniform(0.92, 1.05)
    front = front.resize((round(front.width * scale), round(front.height * scale)))
    front = front.rotate(random.uniform(-12, 12), Image.Resampling.BICUBIC, expand=True)
    scene = Image.new("RGB", (SIDE, SIDE), (222, 222, 222))
    left, top = (SIDE - np.array(front.size)) // 2 + random.integers(-14, 15, 2)
    scene.paste(front, (int(left), int(top)), front)
    return ImageEnhance.Brightness(scene).enhance(random.uniform(0.96, 1.04))
