"""Draws docs/performance.svg from the tables of training steps in docs/performance.md."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
OURS = "TensorStream"
COLOURS = {OURS: "#0b6fb8", "TensorFlow": "#5f5f5f", "PyTorch": "#979797", "JAX": "#cbcbcb", "CUDA graph": "#979797"}


def step_tables() -> dict[str, list[dict[str, str]]]:
    """The rows of each machine's table, by the headings of their columns."""
    tables = {}
    for paragraph in PAGE.read_text().split("\n\n"):
        headings, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in paragraph.splitlines())
        if headings[0].endswith(", µs a step"):
            tables[headings[0].split(",")[0]] = [dict(zip(["Workload", *headings[1:]], row)) for row in rows[1:]]
    return tables


def draw(axes: plt.Axes, machine: str, rows: list[dict[str, str]]) -> None:
    libraries = [library for library in COLOURS if library in rows[0]]
    times = np.array([[float(row[library].replace(",", "")) for row in rows] for library in libraries])
    shares, width = times / times[1:].min(0), 0.8 / len(libraries)
    shares[0] = [float(row["Ratio"].removesuffix("x")) for row in rows]  # measured turn by turn
    for number, library in enumerate(libraries):
        places = np.arange(len(rows)) - 0.4 + (number + 0.5) * width
        bars = axes.bar(places, shares[number], width, label=library, color=COLOURS[library])
        if library == OURS:
            axes.bar_label(bars, fmt="%.2f", fontsize=8, label_type="center", color="white", rotation=90)
    axes.axhline(1, color="black", linewidth=0.6)
    axes.set_xticks(range(len(rows)), [row["Workload"] for row in rows])
    axes.set_title(machine)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2, fontsize=8)


def main() -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fixed"})
    tables = step_tables()
    figure, panels = plt.subplots(1, len(tables), figsize=(9, 3.4), sharey=True, layout="constrained")
    for axes, table in zip(panels, tables.items()):
        draw(axes, *table)
    panels[0].set(ylabel="Time over the fastest peer's (less is better)", ymargin=0.25)
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None})


if __name__ == "__main__":
    main()
