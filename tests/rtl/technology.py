#!/usr/bin/env python3
"""Measures the technology table's areas and clock periods with `systole synth`.

It prints them as settings for a device file. With --update it also makes them the defaults, and
fills in the manual's table.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PERIODS_SOURCE = ROOT / "sc_models/spec/float_stages.cpp"
AREAS_SOURCE = ROOT / "sc_models/spec/technology.cpp"
PAGE = ROOT / "docs/reference/energy.md"

FLOAT_DATAPATHS = ("all", "fp16", "bf16")
STAGES = range(1, 9)
MACS_OF_LANE = 16
MMA_LANE = f"--top mma --set mma.macs_per_cycle={MACS_OF_LANE}"


class Figures(NamedTuple):
    area_um2: float
    period_ps: float


def array(rows: int, cols: int, datapaths: str, stages: int = 1) -> str:
    options = f"--set array.rows={rows} --set array.cols={cols} --set array.datapaths={datapaths}"
    return options if datapaths == "int8" else f"{options} --set array.float_stages={stages}"


DESIGNS = [
    MMA_LANE,
    array(4, 4, "int8"),
    array(2, 2, "int8"),
    *(array(8, 1, "all", stages) for stages in (1, 4)),
    *(array(2, 2, datapaths, stages) for datapaths in FLOAT_DATAPATHS for stages in STAGES),
]


def synthesise(command: list[str], design: str) -> Figures:
    done = subprocess.run([*command, *design.split()], capture_output=True, text=True)
    if not done.stdout:  # One that only misses its clock has figures.
        sys.exit(done.stderr.strip())
    result = json.loads(done.stdout)
    figures = Figures(result["area_um2"], result["period_ps"])
    print(f"{design}: {figures.area_um2:.0f} um2, {figures.period_ps:.0f} ps", file=sys.stderr)
    return figures


def areas(measured: dict[str, Figures]) -> dict[str, str]:
    def each(design: str, parts: int) -> float:
        return measured[design].area_um2 / parts

    small_int8 = each(array(2, 2, "int8"), 4)
    # What grows only with the edge is half as much for each PE of an array that is twice as wide.
    pe = {"int8": 2 * each(array(4, 4, "int8"), 16) - small_int8}
    for datapaths in FLOAT_DATAPATHS:  # All that surrounds the grid is the same.
        pe[datapaths] = pe["int8"] + each(array(2, 2, datapaths), 4) - small_int8
    # With eight rows, four stages need no longer history of beats than one.
    stage = (each(array(8, 1, "all", 4), 8) - each(array(8, 1, "all", 1), 8)) / 3
    shares = {name: pe[name] / pe["all"] for name in ("int8", "fp16", "bf16")}
    shares |= {"int16": 2 * shares["int8"], "fp32": 2 * shares["fp16"]}  # These have no RTL.
    return {
        "area.pe_um2": f"{pe['all']:.0f}",
        "area.pe_stage_um2": f"{stage:.0f}",
        **{f"area.{name}_pe_share": f"{round(share, 2):g}" for name, share in shares.items()},
        "area.mma_mac_um2": f"{each(MMA_LANE, MACS_OF_LANE):.0f}",
    }


def gate_delay(periods: dict[str, list[int]]) -> float:
    """The median ratio of these periods to the built-in ones."""
    rows = re.findall(r"\{([\d, ]+)\},", PERIODS_SOURCE.read_text())
    built_in = [int(period) for row in rows for period in row.split(",")]
    ours = [period for row in periods.values() for period in row]
    return statistics.median(new / old for new, old in zip(ours, built_in, strict=True))


def rewrite(file: Path, pattern: str, replacement: str) -> None:
    """Replaces what follows the pattern's first group."""
    text, count = re.subn(pattern, lambda match: match[1] + replacement, file.read_text())
    if count != 1:
        sys.exit(f"{file} has {count} places for {pattern}")
    file.write_text(text)


def update(settings: dict[str, str], periods: dict[str, list[int]]) -> None:
    for key, value in settings.items():
        rewrite(AREAS_SOURCE, rf'(SYSTOLE_FIELD\({key}\),\s*")[^"]*', value)
    for datapaths, row in periods.items():
        cells = [str(period) for period in row]
        rewrite(PERIODS_SOURCE, rf"(\{{)[\d, ]+(?=\}}, +// {datapaths})", ", ".join(cells))
        rewrite(PAGE, rf"(\n\| `{datapaths}` \| ).*", " | ".join(cells) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev synth", description=__doc__)
    parser.add_argument("liberty", nargs="+", help="the files of a cell library")
    parser.add_argument("--update", action="store_true")
    arguments = parser.parse_args()
    command = [str(ROOT / "build/bin/systole"), "synth", "--json"]
    command += [f"--liberty={file}" for file in arguments.liberty]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        figures = pool.map(lambda design: synthesise(command, design), DESIGNS)
        measured = dict(zip(DESIGNS, figures, strict=True))

    settings = areas(measured)
    periods = {
        datapaths: [round(measured[array(2, 2, datapaths, stages)].period_ps) for stages in STAGES]
        for datapaths in FLOAT_DATAPATHS
    }
    if arguments.update:
        update(settings, periods)
    for datapaths, row in periods.items():
        print(f"# {datapaths}, in ps for 1 to 8 stages:", *row)
    print(f"timing.gate_delay: {gate_delay(periods):.3g}")
    for key, value in settings.items():
        print(f"{key}: {value}")


if __name__ == "__main__":
    main()
