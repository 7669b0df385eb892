"""Queues, through which runs on different threads pass tensors."""

from ...namespaces import on_first_use

__getattr__ = on_first_use(
    __name__,
    FIFOQueue="_src.tf1.queues.classes:FIFOQueue",
    PaddingFIFOQueue="_src.tf1.queues.classes:PaddingFIFOQueue",
    PriorityQueue="_src.tf1.queues.classes:PriorityQueue",
    QueueBase="_src.tf1.queues.classes:QueueBase",
    RandomShuffleQueue="_src.tf1.queues.classes:RandomShuffleQueue",
)

__all__: list[str] = []
