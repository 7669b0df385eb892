"""NumPy's functions. Keras derives some others from these."""

from .arithmetic import *
from .bitwise import *
from .creation import *
from .indexing import *
from .logic import *
from .products import *
from .reductions import *
from .shaping import *
from .sorting import *
from .special import *
