"""The first paper's network, up to FC7. Training adds the head."""

import keras
from keras import layers

from search.encoders.checkpoint import VggConfig

# Batch normalisation costs most where the image is large, and helps least there.
FIRST_NORMALISED_BLOCK = 2


def vgg(config: VggConfig) -> keras.Model:
    pixels = keras.Input((config.image_size, config.image_size, 3), name="pixels")
    values = layers.Rescaling(1 / 127.5, -1)(pixels)
    for block, width in enumerate(config.widths):
        for _ in range(2):
            values = layers.Conv2D(width, 3, padding="same", kernel_initializer="he_normal")(values)
            if block >= FIRST_NORMALISED_BLOCK:
                values = layers.BatchNormalization(momentum=0.9)(values)
            values = layers.Activation("relu")(values)
        values = layers.MaxPooling2D()(values)
    fc6 = layers.Dense(1024, "relu", name="fc6")(layers.Flatten()(values))
    return keras.Model(pixels, layers.Dense(1024, "relu", name="fc7")(layers.Dropout(0.3)(fc6)))
