"""Makes `tf.keras` Keras itself, where Keras is set to run on TensorStream."""

import os

from tensor_stream import extend


@extend.hookimpl
def ts_namespaces() -> dict[str, str]:
    return {"keras": "keras_tensorstream.tf_keras:keras"} if os.environ.get("KERAS_BACKEND") == "tensorstream" else {}
