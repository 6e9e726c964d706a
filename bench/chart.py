"""Draws a benchmark's CSV: for each group, uclmem's speed relative to the best peer."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

from matplotlib import pyplot


def ratios_by_group(path: Path) -> dict[str, list[float]]:
    times: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            if row["microseconds"]:
                times[row["group"], row["case"]][row["role"]].append(float(row["microseconds"]))
    ratios: dict[str, list[float]] = defaultdict(list)
    for (group, _), roles in times.items():
        if roles["ours"] and roles["peer"]:
            ratios[group].append(min(roles["peer"]) / min(roles["ours"]))
    return ratios


def draw(ratios: dict[str, list[float]], title: str, path: Path) -> None:
    # Text stays text, and the same CSV gives the same file.
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "uclmem", "text.parse_math": False})
    groups = sorted(ratios, key=lambda group: geometric_mean(ratios[group]))
    figure, axes = pyplot.subplots(figsize=(9, 1.2 + 0.24 * len(groups)), layout="constrained")
    for row, group in enumerate(groups):
        mean, most = geometric_mean(ratios[group]), max(ratios[group])
        axes.barh(row, mean - 1, left=1, color="#2a7ab0" if mean >= 1 else "#d1702a")
        axes.hlines(row, min(ratios[group]), most, color="black", linewidth=0.8)
        axes.text(1.12 * max(most, 1), row, f"{mean:.{2 if mean < 10 else 0}f}×", va="center", fontsize=8)
    axes.axvline(1, color="gray", linewidth=0.8)
    axes.set_xscale("log")
    axes.margins(x=0.1, y=0.01)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(groups)), groups, fontsize=9)
    axes.set(title=title, xlabel="Speed relative to the best peer: geometric mean, and range over the cases")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="from scripts/bench --csv; the chart is written beside it")
    parser.add_argument("title")
    arguments = parser.parse_args()
    draw(ratios_by_group(arguments.csv), arguments.title, arguments.csv.with_suffix(".svg"))


if __name__ == "__main__":
    main()
