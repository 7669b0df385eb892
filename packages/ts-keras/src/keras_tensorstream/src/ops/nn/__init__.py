"""The ops of neural networks."""

from .activations import *
from .attention import *
from .convolution import *
from .ctc import *
from .losses import *
from .normalization import *
from .pooling import *
