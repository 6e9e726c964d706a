"""Runs whole programs with and without uclmem's override, and checks that their results agree. Needs a GPU."""

import argparse
import csv
import importlib.util
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

# For each job, its seconds and its result.
Timings = dict[str, tuple[float, str]]
Launch = list[str]

LAMMPS_INPUT = (
    """
units lj
lattice fcc 0.8442
region box block 0 20 0 20 0 20
create_box 1 box
create_atoms 1 box
mass 1 1
velocity all create 1.44 1 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
fix 1 all nve
"""
    + 51 * "run 10\n"
)


def output_of(command: list[str], stdin: str = "", **settings: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, input=stdin, env=os.environ | settings, capture_output=True, text=True)
    if done.returncode != 0:
        raise ChildProcessError(f"{command} failed:\n{done.stdout[-1000:]}{done.stderr[-2000:]}")
    return done


def own_jobs(command: list[str], launch: Launch, suffix: str = "") -> Timings:
    rows = (line.split("\t") for line in output_of(launch + command).stdout.splitlines())
    return {name + suffix: (float(seconds), result) for name, seconds, result in rows}


def on_one_core(command: list[str], launch: Launch) -> Timings:
    timings = own_jobs(command, ["taskset", "-c", str(min(os.sched_getaffinity(0))), *launch], ", on one core")
    return {name: timing for name, timing in timings.items() if not name.startswith("Passed on")}


def lammps(launcher: str, program: str, launch: Launch) -> Timings:
    command = [launcher, "--report", program, "-sf", "gpu", "-pk", "gpu", "1", "-log", "none"]
    start = time.perf_counter()
    done = output_of(command, LAMMPS_INPUT, UCL_OVERRIDE="on" if launch else "off")
    seconds = time.perf_counter() - start
    thermodynamics = str(re.findall(r"^ *Step .*\n.*\n(.*)", done.stdout, re.MULTILINE)[-1])
    milliseconds = re.findall(r"(?:alloc|free) +\S+ +\S+ +(\S+)", done.stderr)
    return {
        "LAMMPS: in alloc and free, over 51 short runs": (sum(map(float, milliseconds)) / 1e3, thermodynamics),
        "LAMMPS: that whole program": (seconds, thermodynamics),
    }


def pvfmm(program: str, launch: Launch) -> Timings:
    start = time.perf_counter()
    text = output_of([*launch, program, *"-test 1 -N 4096 -unif 1 -m 6 -q 8 -omp 12".split()]).stdout
    return {"pvfmm: fmm_cheb": (time.perf_counter() - start, str(re.findall(r"Relative.*", text)[-1]))}


def in_turns(program: Callable[[Launch], Timings], launcher: str, runs: int) -> tuple[list[Timings], list[Timings]]:
    """The stock runs and the override's. They take turns at going first, so that a host that drifts favours neither."""
    stock: list[Timings] = []
    ours: list[Timings] = []
    sides = [(stock, []), (ours, [launcher])]
    for _ in range(runs):
        for timings, launch in sides:
            timings.append(program(launch))
        sides.reverse()
    return stock, ours


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin", type=Path, help="the bin folder of a developer's build")
    parser.add_argument("--lammps", help="a stock lmp with the GPU package")
    parser.add_argument("--pvfmm", help="a stock fmm_cheb, built for CUDA")
    parser.add_argument("--filter", default="", help="a regular expression for the programs' names")
    parser.add_argument("--runs", type=int, default=3, help="how many runs of each program a median is of")
    parser.add_argument("--csv", type=Path, help="write every timing there")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be 1 or more")
    launcher, native = (str(options.bin.resolve() / name) for name in ("uclmem-run", "stock_jobs"))
    programs: dict[str, Callable[[Launch], Timings] | None] = {
        "native": partial(own_jobs, [native]),
        "one-core": partial(on_one_core, [native]),
        "lammps": options.lammps and partial(lammps, launcher, options.lammps),
        "pvfmm": options.pvfmm and partial(pvfmm, options.pvfmm),
    }
    needs = {"torch": ["torch"], "checkpoint": ["torch", "safetensors"], "cupy": ["cupy"], "jax": ["jax"]}
    for name, packages in needs.items():
        command = [sys.executable, str(Path(__file__).with_name("jobs.py")), name]
        programs[name] = partial(own_jobs, command) if all(map(importlib.util.find_spec, packages)) else None

    rows, failures = [["job", "stock_ms", "override_ms"]], 0
    print(f"{'job':<66}{'stock ms':>11}{'override ms':>13}{'ratio':>8}")
    for name, program in programs.items():
        if not re.search(options.filter, name):
            continue
        if not program:
            print(f"{name}: absent")
            continue
        try:
            stock, ours = in_turns(program, launcher, options.runs)
        except ChildProcessError as error:
            failures += 1
            print(error)
            continue
        for job in stock[0]:
            seconds, our_seconds = (statistics.median(run[job][0] for run in runs) for runs in (stock, ours))
            differs = len({run[job][1] for run in stock + ours}) > 1
            failures += differs
            rows.append([job, f"{seconds * 1e3:.5g}", f"{our_seconds * 1e3:.5g}"])
            verdict = "  THE RESULTS DIFFER" if differs else ""
            print(f"{job:<66}{rows[-1][1]:>11}{rows[-1][2]:>13}{seconds / our_seconds:>8.2f}{verdict}", flush=True)
    if options.csv:
        with options.csv.open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
