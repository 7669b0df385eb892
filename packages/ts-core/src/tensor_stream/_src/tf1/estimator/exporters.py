"""What `train_and_evaluate` does with a model after evaluating it."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from ...graph.graph import GraphKeys
from .estimator import Estimator
from .exporting import exports_in
from .results import read_eval_metrics

Results = Mapping[str, Any]


class Exporter(ABC):
    """Subclass this to export in your own way. `name` is its folder within the model's folder `export`."""

    name: str

    @abstractmethod
    def export(
        self,
        estimator: Estimator,
        export_path: str,
        checkpoint_path: str,
        eval_result: Results,
        is_the_final_export: bool,
    ) -> bytes | None:
        """Called after each evaluation. The result is the folder written, if any."""


class LatestExporter(Exporter):
    """Exports a SavedModel after each evaluation, and keeps the last `exports_to_keep`, or with None all."""

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Callable[[], Any],
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        if exports_to_keep is not None and exports_to_keep <= 0:
            raise ValueError("`exports_to_keep`, if provided, must be a positive number")
        self.name, self._exports_to_keep = name, exports_to_keep
        self._arguments = serving_input_receiver_fn, assets_extra, as_text

    def export(
        self,
        estimator: Estimator,
        export_path: str,
        checkpoint_path: str,
        eval_result: Results,
        is_the_final_export: bool,
    ) -> bytes | None:
        if not self._is_wanted(estimator, eval_result, is_the_final_export):
            return None
        folder = estimator.export_saved_model(export_path, *self._arguments, checkpoint_path)
        for old in exports_in(Path(os.fsdecode(export_path)))[: -self._exports_to_keep if self._exports_to_keep else 0]:
            shutil.rmtree(old)
        return folder

    def _is_wanted(self, estimator: Estimator, results: Results, is_final: bool) -> bool:
        return True


class FinalExporter(LatestExporter):
    """Exports a SavedModel once training is over."""

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Callable[[], Any],
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, None)

    def _is_wanted(self, estimator: Estimator, results: Results, is_final: bool) -> bool:
        return is_final


def _has_smaller_loss(best_eval_result: Results, current_eval_result: Results) -> bool:
    return bool(current_eval_result["loss"] < best_eval_result["loss"])


class BestExporter(LatestExporter):
    """Exports a SavedModel when `compare_fn` finds it the best so far: by default, when its loss is the least.

    A job that resumes finds its earlier results in the folder of `event_file_pattern`, within the model's.
    """

    def __init__(
        self,
        name: str = "best_exporter",
        serving_input_receiver_fn: Any = None,
        event_file_pattern: str | None = "eval/*.tfevents.*",
        compare_fn: Callable[..., bool] = _has_smaller_loss,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep)
        self._pattern, self._compare_fn = event_file_pattern, compare_fn
        self._best: dict[str, Results] = {}  # for each model's folder

    def _is_wanted(self, estimator: Estimator, results: Results, is_final: bool) -> bool:
        folder = estimator.model_dir
        earlier = [self._best[folder]] if folder in self._best else self._recorded(folder, results)
        self._best[folder] = reduce(self._better, [*earlier, results])
        return self._best[folder] is results

    def _recorded(self, model_dir: str, results: Results) -> list[Results]:
        folders = {file.parent for file in Path(model_dir).glob(self._pattern)} if self._pattern else ()
        recorded = (pair for folder in sorted(folders) for pair in read_eval_metrics(str(folder)).items())
        return [metrics for step, metrics in recorded if step != results.get(GraphKeys.GLOBAL_STEP)]

    def _better(self, best: Results, current: Results) -> Results:
        return current if self._compare_fn(best_eval_result=best, current_eval_result=current) else best
