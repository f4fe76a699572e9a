#!/usr/bin/env python3
"""Holds the fast model's bits and cycles to the RTL core's, and prints the tables of the manual.

agreement.py PROGRAM pairs [CORES [LAYERS]]   seeded layers and memories, on so many cores each
agreement.py PROGRAM network MODEL [FLAG...]  a network, layer by layer
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

# Each costs a build.
CORES = {
    "4 x 4, 16 KiB, 16-byte bus": "array.rows=4 array.cols=4 sram.kib=16 dma.bytes_per_cycle=16",
    "8 x 16, 64 KiB, four stages": "array.rows=8 array.cols=16 array.float_stages=4 sram.kib=64",
    "3 x 5, narrow banks, short bursts and queues, an L2": "array.rows=3 array.cols=5 "
    "array.float_stages=1 array.overlap=false sram.kib=12 acc.kib=8 sram.banks=8 "
    "sram.bank_bytes_per_cycle=8 dma.bytes_per_cycle=32 dma.burst_bytes=256 dma.bursts_in_flight=3 "
    "command.queue_depth=3 l2.kib=16",
    "MMA unit of 64 MACs a cycle": "array.enabled=false mma.macs_per_cycle=64 sram.kib=16 "
    "dma.bytes_per_cycle=16",
    "The default 32 x 32": "",
}
SURROUNDINGS = [
    "",
    "memory.kind=ideal",
    "memory.kind=simple memory.gbps=2",
    "memory.kind=simple memory.gbps=64 memory.latency_ns=400",
    "memory.kind=hbm3 memory.channels=2",
    "cores=2",
]


def run(program, workload, flags):
    """The result, and the bytes of the outputs."""
    with tempfile.TemporaryDirectory() as folder:
        words = [program, "run", workload, *flags, "--json", "--save-outputs", folder]
        done = subprocess.run(words, check=False, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{' '.join(words)}\n{done.stderr}")
        result = json.loads(done.stdout)
        outputs = {file.name: file.read_bytes() for file in Path(folder).iterdir()}
    assert outputs
    return result, outputs


def run_both(program, workload, flags):
    (model, model_bits), (rtl, rtl_bits) = (
        run(program, workload, [*flags, "--advice=none", f"--fidelity={fidelity}"])
        for fidelity in ("tile", "core")
    )
    if model_bits != rtl_bits:
        sys.exit(f"other bits on the RTL: {workload} {' '.join(flags)}")
    return model, rtl


def any_layer(draw):
    def size(most):
        return draw.choice([1, draw.randint(2, 12), draw.randint(2, most), draw.randint(2, most)])

    layer = {"bias": draw.random() < 0.5, "relu": draw.random() < 0.5}
    if draw.random() < 0.6:
        return {"gemm": [size(70), size(90), size(200)], **layer}
    groups = draw.choice([1, 1, 1, 4])
    shape = {
        "input": [draw.randint(3, 12), draw.randint(3, 12), groups * size(20 // groups)],
        "filters": groups * size(24 // groups),
        "kernel": draw.choice([1, 3, 3]),
        "stride": draw.choice([1, 1, 2]),
        "padding": "same",
        "groups": groups,
    }
    return {"conv": shape, **layer}


def pairs(program, cores=None, layers=42):
    print("| Core | Pairs | Equal | Mean error | Worst error |\n|---|---|---|---|---|")
    everything, failures = [], []

    def report(name, errors):
        shares = [error / cycles for error, cycles in errors]
        worst = max(errors, key=lambda pair: pair[0] / pair[1])
        equal, figures = shares.count(0), f"{100 * mean(shares):.2f} % | {100 * max(shares):.2f} %"
        print(f"| {name} | {len(errors)} | {equal} | {figures}, {worst[0]} cycles |", flush=True)
        return mean(shares)

    for name, settings in list(CORES.items())[: int(cores or len(CORES))]:
        draw, errors = random.Random(name), []
        for _ in range(int(layers)):
            network = json.dumps({"layers": [any_layer(draw)]})
            flags = [f"--set={word}" for word in f"{settings} {draw.choice(SURROUNDINGS)}".split()]
            flags += draw.choice([["--dtype=int8"], ["--dtype=fp16"]] * 2 + [["--dtype=bf16"]])
            with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
                print(network, file=file, flush=True)
                model, rtl = (got["total"]["cycles"] for got in run_both(program, file.name, flags))
            errors.append((abs(model - rtl), rtl))
            if abs(model - rtl) > max(20, 0.03 * rtl):
                failures.append(f"model {model}, RTL {rtl}: {network} {' '.join(flags)}")
        report(name, errors)
        everything += errors
    if report("All", everything) > 0.01:
        failures.append("the mean error is over 1 %")
    return "\n".join(failures) or 0


def network(program, workload, *flags):
    began = time.monotonic()
    model, rtl = run_both(program, workload, list(flags))
    print("| Layer | Model | RTL | Difference |\n|---|---|---|---|")
    for ours, theirs in zip(
        [*model["layers"], model["total"]], [*rtl["layers"], rtl["total"]], strict=True
    ):
        name, cycles = ours.get("name", "Total"), ours["cycles"]
        print(f"| `{name}` | {cycles:,} | {theirs['cycles']:,} | {cycles - theirs['cycles']:+,} |")
    print(f"\nThe outputs are equal bit for bit. Both runs took {time.monotonic() - began:.0f} s.")
    error = abs(model["total"]["cycles"] / rtl["total"]["cycles"] - 1)
    return "the totals are over 1 % apart" if error > 0.01 else 0


if __name__ == "__main__":
    match sys.argv[1:]:
        case [program, "pairs", *counts]:
            sys.exit(pairs(program, *counts))
        case [program, "network", workload, *flags]:
            sys.exit(network(program, workload, *flags))
        case _:
            sys.exit(__doc__)
