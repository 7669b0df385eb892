"""Compiles the benchmark networks' training steps for AMD's and Intel's GPUs, without one, and reports register spills.

It needs Debian's clang-15 and rocm-device-libs for AMD, intel-opencl-icd for Intel, and any OpenCL device to plan on.
The exit status is 1 if a kernel does not compile, or spills inside a product's loop.
"""

import argparse
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import tensor_stream as tf
from ts_opencl import OpenCLEvaluator
from ts_opencl.codegen.gpu.schedule import GpuSchedule
from ts_opencl.codegen.launches import Launch, program_of
from ts_opencl.codegen.schedule import Limits
from ts_opencl.compiler import compile_segment
from ts_opencl.quirks import intel
from ts_opencl.runtime.building import cores

sys.path.append(str(Path(__file__).parent.parent / "benchmarks"))
import networks

_AMD_LIBRARIES = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/amdgcn/bitcode"
_LEAST_MULTIPLY_ADDS = 16  # in a product's loop: those of one work-item's smallest tile


def _run(command: Sequence[str], folder: Path, **variables: str) -> None:
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


def _by_clang(target: str, folder: Path) -> str:
    options = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={target}", f"--rocm-device-lib-path={_AMD_LIBRARIES}", "-O3"]
    _run(["clang-15", "-cl-std=CL1.2", "-w", "-cl-fp32-correctly-rounded-divide-sqrt", *options, "-S", "k.cl"], folder)
    functions = dict(re.findall(r"^(\w+): +; @\1$(.*?)^\.Lfunc_end", (folder / "k.s").read_text(), re.M | re.S))
    *_, kernel = (name for name in functions if not name.startswith("_"))
    reached = [kernel]
    for caller in reached:
        reached += {*re.findall(r"(\w+)@(?:gotpc)?rel32", functions[caller])} & functions.keys() - {*reached}
    return "\n".join(functions[name] for name in reached)


def _by_ocloc(target: str, folder: Path) -> str:
    command = ["ocloc", "compile", "-file", "k.cl", "-device", target, "--format", "zebin"]
    _run([*command, "-options", "-cl-std=CL1.2 -w"], folder, IGC_ShaderDumpEnable="1", IGC_DumpToCustomDir=str(folder))
    # After spills it compiles again with other settings, and numbers the attempt in the file's name.
    last = max(folder.glob("*.asm"), key=lambda file: (file.name.count("_"), file.stat().st_mtime_ns))
    return "\n".join(line for line in last.read_text().splitlines() if not line.startswith("//"))


class Assembler(NamedTuple):
    """How to get a kernel's assembly, and the patterns of its instructions."""

    assemble: Callable[[str, Path], str]
    branch: str
    barrier: str
    multiply_add: str
    global_store: str
    spill: str  # or a reload


AMD = Assembler(
    _by_clang,
    branch=r"\bs_c?branch",
    barrier=r"\bs_barrier\b",
    multiply_add=r"\bv_(fma|fmac|mac|mad)_f32",
    global_store=r"\b(global|flat)_store",
    spill=r"\b(buffer|scratch)_(load|store)",
)
INTEL = Assembler(
    _by_ocloc,
    branch=r"\b(while|goto\.b|jmpi)\b",
    barrier=r"\bsync\.bar\b",
    multiply_add=r"\bmad \(.*:f\b",
    global_store=r"^(?!.*scratch space)(.*\bstore\.ugm|(?!.*0x\w{6}FE\b).*\bsend\.dc.* write)",  # FE is local memory
    spill=r"scratch space (spill|fill)",
)


class Target(NamedTuple):
    example: str
    assembler: Assembler
    limits: Limits


_ON_AMD = partial(Limits, vector_bytes=16, local_bytes=2**16, argument_bytes=1024)
_ON_INTEL = partial(Limits, vector_bytes=16, local_bytes=intel.LOCAL_BYTES, argument_bytes=2048, rounds_correctly=False)

TARGETS = {
    "gfx906": Target("Radeon VII", AMD, _ON_AMD(cores=60)),
    "gfx1030": Target("Radeon RX 6800", AMD, _ON_AMD(cores=30)),
    "tgllp": Target("Iris Xe", INTEL, _ON_INTEL(cores=6)),
    "acm-g10": Target("Arc A770", INTEL, _ON_INTEL(cores=32)),
}


class Spills(NamedTuple):
    """Numbers of instructions that spill or reload a register, and of the products' loops that were found."""

    anywhere: int
    in_products: int
    product_loops: int


def spills_of(source: str, target: str) -> Spills:
    """Of a program with one kernel."""
    assembler = TARGETS[target].assembler
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cl").write_text(source)
        lines = assembler.assemble(target, Path(folder)).splitlines()

    def matching(pattern: str) -> set[int]:
        return {at for at, line in enumerate(lines) if re.search(pattern, line)}

    spills, barriers, sums = map(matching, (assembler.spill, assembler.barrier, assembler.multiply_add))
    # A product's loop shares its factors through local memory, and stores no result until it has ended.
    loops = _loops(lines, matching(assembler.branch), without=matching(assembler.global_store))
    products = [loop for loop in loops if loop & barriers and len(loop & sums) >= _LEAST_MULTIPLY_ADDS]
    return Spills(len(spills), sum(len(loop & spills) for loop in products), len(products))


def _loops(lines: Sequence[str], branches: set[int], without: set[int]) -> list[set[int]]:
    """The lines that each backward branch spans, unless some are in `without`. Those that overlap are one loop."""
    labels = {match[1]: at for at, line in enumerate(lines) if (match := re.match(r"([.\w]+):", line))}
    loops: list[set[int]] = []
    for end in sorted(branches):
        loop = set(range(min(labels.get(word, end) for word in lines[end].split()), end))
        if loop and not loop & without:
            loop = loop.union(*(other for other in loops if other & loop))
            loops = [*(other for other in loops if not other & loop), loop]
    return loops


def planned(network: str, targets: Sequence[str]) -> dict[str, list[Launch]]:
    """For each target, a launch of each kernel of a training step."""
    launches: dict[str, dict[str, Launch]] = {target: {} for target in targets}
    compile_for_device = OpenCLEvaluator.compile

    def compile_for_all(evaluator, segment):
        for target in targets:
            compiled = compile_segment(segment, GpuSchedule(TARGETS[target].limits))
            launches[target] |= {launch.kernel.name: launch for launch in compiled.launches}
        return compile_for_device(evaluator, segment)

    size = networks.SIZES["gpu"][network]
    with patch.object(OpenCLEvaluator, "compile", compile_for_all), tf.Graph().as_default():
        *placeholders, step = networks.build(tf, network, size)
        with tf.Session(evaluator="opencl") as session:
            session.explain(step, dict(zip(placeholders, networks.batch_for(network, size))))
    return {target: list(found.values()) for target, found in launches.items()}


def _products(launch: Launch) -> int:
    return sum(task.gemm is not None for task in launch.tasks)


def _sample(launches: Sequence[Launch], count: int | None) -> Sequence[Launch]:
    """Evenly spaced among them, starting with the kernel that has the most products."""
    ranked = sorted(launches, key=_products, reverse=True)
    return ranked[:: -(-len(ranked) // count)] if count else ranked


def _findings(launch: Launch, found: Spills | RuntimeError) -> Iterator[tuple[bool, str]]:
    """Whether each is a failure, and its text."""
    if isinstance(found, RuntimeError):
        yield True, str(found)
        return
    if _products(launch) and not found.product_loops:
        yield True, "no product's loop was found in its assembly"
    if found.anywhere:
        yield found.in_products > 0, f"{found.anywhere} spills and reloads, {found.in_products} in a product's loop"


def report(network: str, target: str, launches: Sequence[Launch], keep: Path | None) -> bool:
    """Prints a row, and a line for each kernel that spills. The result is whether all is well."""

    def attempt(launch: Launch) -> Spills | RuntimeError:
        try:
            return spills_of(program_of([launch.kernel]), target)
        except RuntimeError as error:
            return error

    with ThreadPoolExecutor(cores()) as pool:
        results = list(pool.map(attempt, launches))
    built = [found for found in results if isinstance(found, Spills)]
    spilling, in_products, loops = (sum(map(bool, column)) for column in zip(Spills(0, 0, 0), *built))
    print(f"{network:<10}{target:<9}{len(launches):>8}{len(built):>10}{loops:>15}{spilling:>7}{in_products:>21}")
    findings = [(launch, *finding) for launch, found in zip(launches, results) for finding in _findings(launch, found)]
    for launch, _, text in findings:
        print(f"    {launch.kernel.name} ({len(launch.tasks)} tasks, {_products(launch)} of them products): {text}")
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
            (keep / f"{launch.kernel.name}.cl").write_text(program_of([launch.kernel]))
    sys.stdout.flush()
    return not any(is_failure for _, is_failure, _ in findings)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=networks.NETWORKS, default=["resnet50", "bert", "lstm"])
    examples = ", ".join(f"{name} ({target.example})" for name, target in TARGETS.items())
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS), help=examples)
    parser.add_argument("--sample", type=int, metavar="N", help="compile only N kernels of each network")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save the source of each kernel that is reported")
    options = parser.parse_args()
    print(f"{'network':<10}{'target':<9} kernels  compiled  with products  spill  in a product's loop")
    try:
        verdicts = [
            report(network, target, _sample(launches, options.sample), options.keep)
            for network in options.networks
            for target, launches in planned(network, options.targets).items()
        ]
    except FileNotFoundError as error:
        parser.exit(1, f"{error.filename} was not found; --help names its package\n")
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
