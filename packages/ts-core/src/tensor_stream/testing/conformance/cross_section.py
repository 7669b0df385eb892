"""The cases that `tensor-stream check` runs: as many as a driver can compile in under a minute."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ...backend import Device, DType, dtypes
from .case import Case
from .cases import by_family
from .trial import fits

_MOST_AT_ONCE = 80  # cases in a run, so that progress shows


def batches_for(device: Device) -> Iterator[tuple[str, list[Case]]]:
    """The cases that share each run, with their family's name."""
    for family, cases in by_family().items():
        chosen = _chosen([case for case in cases if fits(case, device)])
        for start in range(0, len(chosen), _MOST_AT_ONCE):
            yield family, chosen[start : start + _MOST_AT_ONCE]


def _chosen(cases: list[Case]) -> list[Case]:
    """All that are large or in float32, and each op's in one more dtype: the one that has been tried least."""
    chosen = [case for case in cases if case.large or case.dtype is dtypes.float32]
    others: defaultdict[str, list[Case]] = defaultdict(list)
    for case in cases:
        if case not in chosen:
            others[case.op].append(case)
    tried: Counter[DType] = Counter()
    for candidates in others.values():
        dtype = min((case.dtype for case in candidates), key=tried.__getitem__)
        chosen += [case for case in candidates if case.dtype is dtype]
        tried[dtype] += 1
    return chosen
