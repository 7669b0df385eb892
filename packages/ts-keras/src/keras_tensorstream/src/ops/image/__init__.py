"""Operations on an image or a batch of them."""

from .colors import *
from .filters import *
from .resizing import *
from .warping import *
