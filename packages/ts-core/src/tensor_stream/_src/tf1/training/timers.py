"""Deciding when periodic work is due."""

import time


class SecondOrStepTimer:
    """Triggers at first, and then at most once in `every_secs` seconds or `every_steps` steps. Give one of the two."""

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError(f"give either an interval in seconds or one in steps, not {every_secs} and {every_steps}")
        self._every_secs, self._every_steps = every_secs, every_steps
        self.reset()

    def reset(self) -> None:
        """Forget the last trigger."""
        self._step: int | None = None
        self._time = 0.0

    def should_trigger_for_step(self, step: int) -> bool:
        """Whether the interval has passed. It never triggers twice for one step."""
        if self._step is None or step == self._step:
            return self._step is None
        if self._every_secs is not None:
            return time.time() >= self._time + self._every_secs
        return bool(step >= self._step + (self._every_steps or 0))

    def update_last_triggered_step(self, step: int) -> tuple[float, int] | tuple[None, None]:
        """Note a trigger. The result is the seconds and the steps since the one before, or two Nones."""
        earlier_step, earlier_time = self._step, self._time
        self._step, self._time = step, time.time()
        return (None, None) if earlier_step is None else (self._time - earlier_time, step - earlier_step)

    def last_triggered_step(self) -> int | None:
        """The step of the last trigger, if there was one."""
        return self._step
