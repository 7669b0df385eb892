"""Reading a step's logs makes the host wait for the device, so callbacks get them only if they will look."""

import math
import time
from collections.abc import Callable
from typing import Any

from keras.src.callbacks import Callback, CallbackList, ProgbarLogger

_PROGRESS_INTERVAL = 0.05  # in seconds; a progress bar is drawn no more often


def _overrides(callback: Any, hook: str) -> bool:
    return getattr(getattr(callback, hook), "__func__", None) is not getattr(Callback, hook)


def batch_end(callbacks: Any, mode: str) -> Callable[[int, Any], None]:
    """What to call with a batch's number and logs. `mode` is "train" or "test"."""
    hook = f"on_{mode}_batch_end"
    notify: Callable[[int, Any], None] = getattr(callbacks, hook)
    hooks = (hook, "on_batch_end") if mode == "train" else (hook,)
    listeners = {type(each) for each in callbacks.callbacks if any(_overrides(each, name) for name in hooks)}
    if type(callbacks) is not CallbackList or listeners - {ProgbarLogger}:
        return notify
    due = -math.inf if listeners else math.inf

    def notify_sparingly(batch: int, logs: Any) -> None:
        nonlocal due
        is_due = time.monotonic() >= due
        notify(batch, logs if is_due else {})
        if is_due:
            due = time.monotonic() + _PROGRESS_INTERVAL

    return notify_sparingly
