"""What programs import as `tensorflow.python.client.timeline`."""

from typing import Any

from ...runtime.profiling import Profile, ProfileEntry


class Timeline:
    """The times in the `step_stats` of a `tf.RunMetadata`."""

    def __init__(self, step_stats: Any, graph: Any = None) -> None:
        self._entries = [
            ProfileEntry(
                (x.node_name,), (x.node_name,), (), of.device, x.all_start_micros / 1e6, x.all_end_rel_micros / 1e6
            )
            for of in step_stats.dev_stats
            for x in of.node_stats
        ]

    def generate_chrome_trace_format(self, show_dataflow: bool = True, show_memory: bool = False) -> str:
        """JSON for Perfetto or chrome://tracing. It has the times alone: neither dataflow nor memory is recorded."""
        return Profile(self._entries, sum(entry.seconds for entry in self._entries)).to_chrome_trace()
