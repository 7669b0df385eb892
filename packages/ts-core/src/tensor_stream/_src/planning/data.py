"""The arrays of a run in progress, as plans find them."""

from collections.abc import Callable, Collection, Hashable
from typing import Any, NamedTuple, Protocol

from ..graph import errors
from ..graph.dtypes import Array
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..plugins.evaluator import Device


class Hint(NamedTuple):
    """What the stage that made an array knew of it. A later stage guards whatever it takes from here."""

    is_static: tuple[bool, ...]  # for each dimension
    has_static_elements: tuple[bool, ...] | None  # if planning worked them all out, whether each is a plain number
    cause: Operation | None  # the latest operation whose data decided its shape


class Datum:
    """An array, with a copy on each device that has needed it. The device None holds a NumPy array.

    It has no copies if only its shape is of use, or if it stands for a `variable` that has no value yet.
    """

    __slots__ = ("copies", "hint", "is_private", "shape", "variable")

    def __init__(self, copies: dict[Device | None, Any], shape: tuple[int, ...]) -> None:
        self.copies, self.shape = copies, shape
        self.hint: Hint | None = None
        self.variable: Operation | None = None
        self.is_private = False  # whether only the next iteration of a loop can read it, and so may overwrite it

    @staticmethod
    def of(array: Array) -> "Datum":
        return Datum({None: array}, array.shape)

    def on(self, device: Device | None) -> Any:
        """The array on a device. Nothing may change it."""
        copies = self.copies
        if device in copies:
            return copies[device]
        array = copies[None] if None in copies else self.to_host()
        if device is not None:
            array = device.evaluator.to_device(array, device)
            if self.variable:
                copies.pop(None, None)  # it was only waiting for a device
        if device is not None or not self.variable:
            copies[device] = array
        return array

    def to_host(self) -> Array:
        """A new NumPy array."""
        if not self.copies:
            problem = "this variable has no value yet; run tf.global_variables_initializer() or its own initializer"
            raise errors.FailedPreconditionError._at(self.variable, problem)
        source = self.nearest
        array: Array = (
            self.copies[None].copy() if source is None else source.evaluator.to_host(self.copies[source], source)
        )
        return array

    @property
    def nearest(self) -> Device | None:
        """Where the host can read it most cheaply."""
        return next((at for at in self.copies if at is None or at.evaluator.is_host), next(iter(self.copies)))


class Taped(NamedTuple):
    """The key under which a scan keeps a tensor of its body for the gradient. The tape itself stands for the count."""

    tape: Tensor
    tensor: Tensor
    is_stacked: bool = False  # or else the same in all iterations


class RunState(Protocol):
    """What a run has besides its tensors."""

    session_state: Datum
    written: dict[Operation, Datum]  # by the stages that have run

    def stored(self, op: Operation) -> Datum:
        """A variable's value before the run."""

    def variable(self, op: Operation) -> Datum:
        """A variable's value, after the stages that have run."""

    def variables(self, ops: Collection[Operation]) -> list[Datum]: ...

    def draw(self, op: Operation, is_seeded: bool, count: int) -> Datum:
        """The first of a random op's next draws."""

    def pausing(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function, and let other threads use the session until it returns."""


class Frame(NamedTuple):
    """What the stages of a run, or of one iteration of a loop, hand on. Most keys of `data` are tensors."""

    data: dict[Hashable, Any]
    run: RunState


Source = Callable[[Frame], Datum]
