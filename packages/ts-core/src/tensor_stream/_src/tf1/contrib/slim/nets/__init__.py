"""Image classifiers whose variables are those of slim's published checkpoints. Each gives `(logits, end_points)`."""

from .....namespaces import on_first_use
from . import alexnet, inception, resnet_utils, resnet_v1, resnet_v2, vgg

inception_v1 = inception_v3 = inception

__getattr__ = on_first_use(__name__)

__all__ = ["alexnet", "inception", "inception_v1", "inception_v3", "resnet_utils", "resnet_v1", "resnet_v2", "vgg"]
