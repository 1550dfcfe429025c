"""Where TensorFlow runs."""

import shutil
from functools import cache


@cache
def gpu_name() -> str | None:
    # Importing TensorFlow takes seconds and memory, which a machine without the driver can save.
    if not shutil.which("nvidia-smi"):
        return None
    import tensorflow as tf

    gpus = tf.config.list_physical_devices("GPU")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)
    return tf.config.experimental.get_device_details(gpus[0]).get("device_name") if gpus else None
