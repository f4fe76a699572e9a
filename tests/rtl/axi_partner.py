#!/usr/bin/env python3
"""Runs an exported core on Icarus, with cocotbext-axi as its host and its memory.

    axi_partner.py PROGRAM FOLDER

PROGRAM is systole, and FOLDER takes the export and the build. Nothing here comes from the model:
layouts are read from the exported package, and expected values are plain Python.
"""

import logging
import os
import random
import re
import struct
import subprocess
import sys
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiResp, AxiSlave, MemoryRegion

DEVICE = ["array.rows=2", "array.cols=3", "array.datapaths=int8", "sram.kib=2", "sram.banks=4"]
DEVICE += ["sram.bank_bytes_per_cycle=8", "dma.bytes_per_cycle=8", "dma.burst_bytes=256"]
DEVICE += ["command.queue_depth=4"]
MEMORY_BYTES = 0x8000
RING = 0x7000 - 128  # Its first fetch ends at a page.


class Spec:
    """The constants of systole_spec, and the widths of the descriptors' fields."""

    def __init__(self):
        text = next(Path(os.environ["SYSTOLE_EXPORT"]).rglob("systole_spec.sv")).read_text()
        self.bits = {}
        for name, hex_mark, digits, bits in re.findall(
            r"(\w+) = (\d+'h)?(\w+);(?:  // (\d+) bits)?", text
        ):
            setattr(self, name, int(digits, 16 if hex_mark else 10))
            self.bits[name] = int(bits or 0)

    def descriptor(self, command, **fields):
        word = getattr(self, f"Op{command}") << self.Opcode
        for field, value in fields.items():
            name = field if field.startswith("After") else command + field
            assert 0 <= value < 1 << self.bits[name]
            word |= value << getattr(self, name)
        return word.to_bytes(self.DescriptorBytes, "little")


class Pins:
    """The top's ports by their AXI names, without _i and _o."""

    def __init__(self, top):
        self._name, self._log = top._name, top._log
        for name, handle in top._items():
            if "_axi" in name:
                setattr(self, name[:-2], handle)


def pauses(share):
    while True:
        yield random.random() < share


class System:
    def __init__(self, top):
        self.top, self.spec, self.memory = top, Spec(), MemoryRegion(MEMORY_BYTES)
        logging.getLogger(f"cocotb.{top._name}").setLevel(logging.ERROR)
        wiring = {"clock": top.clk_i, "reset": top.rst_ni, "reset_active_level": False}
        self.host = AxiLiteMaster(AxiLiteBus.from_prefix(Pins(top), "s_axil"), **wiring)
        slave = AxiSlave(AxiBus.from_prefix(Pins(top), "m_axi"), target=self.memory, **wiring)
        for side in (self.host, slave):
            writes, reads = side.write_if, side.read_if
            for channel in (writes.aw_channel, writes.w_channel, writes.b_channel):
                channel.set_pause_generator(pauses(random.random() * 0.6))
            for channel in (reads.ar_channel, reads.r_channel):
                channel.set_pause_generator(pauses(random.random() * 0.6))

    async def start(self):
        for name, handle in self.top._items():
            if name.startswith("vector_") and name.endswith("_i"):
                handle.value = 0
        self.top.rst_ni.value = 0
        Clock(self.top.clk_i, 1, "ns").start(start_high=False)
        await ClockCycles(self.top.clk_i, 4)
        self.top.rst_ni.value = 1
        return self

    async def submit(self, *descriptors):
        """Resets the core, runs the commands and a last barrier, and returns its fault."""
        spec, host = self.spec, self.host
        await self.memory.write(RING, b"".join(descriptors) + spec.descriptor("Barrier", Last=1))
        await host.write_qword(spec.RegReset, 1)
        await host.write_qword(spec.RegRingBase, RING)
        await host.write_qword(spec.RegRingEntries, 16)
        await host.write_qword(spec.RegIrqEnable, spec.IrqDone | spec.IrqFault)
        assert not self.top.irq_o.value
        await host.write_dword(spec.RegDoorbell, len(descriptors) + 1)
        if not self.top.irq_o.value:
            await RisingEdge(self.top.irq_o)
        return await host.read_qword(spec.RegFault)

    async def count(self, name):
        return await self.host.read_qword(self.spec.RegCounters + getattr(self.spec, name) // 8)


@cocotb.test(timeout_time=20, timeout_unit="us")
async def multiplies_blocks_that_cross_pages(top):
    system = await System(top).start()
    spec, m, n, k = system.spec, 5, 7, 19
    a_at, b_at, d_at, pitch = 0x1000 - 45, 0x3000 - 10, 0x5000 - 70, 61
    before = random.randbytes(0x6000)
    await system.memory.write(0, before)

    block = {"Cols": k, "ElementBits": 8}
    fault = await system.submit(
        spec.descriptor("Load", Address=a_at, PitchBytes=k, Local=3, Rows=m, **block),
        spec.descriptor(
            "Load", Address=b_at, PitchBytes=pitch, Local=301, Rows=n, Transpose=1, **block
        ),
        spec.descriptor(
            "Matmul", AfterLoads=2, A=3, B=301, Sums=1000, M=m, N=n, K=k, Groups=1, GroupRun=k
        ),
        spec.descriptor(
            "Store",
            **{"AfterComputes": 1, "Address": d_at, "PitchBytes": pitch, "Sums": 1000},
            **{"Rows": m, "Cols": n, "SumDtype": spec.Int32, "OutputDtype": spec.Int32},
            **{"Relu": 1, "Scale": struct.unpack("<I", struct.pack("<f", 1))[0]},
        ),
    )

    assert fault == spec.FaultNone
    values, expected = memoryview(before).cast("b"), bytearray(before)
    for i in range(m):
        for j in range(n):
            total = sum(values[a_at + i * k + x] * values[b_at + j * pitch + x] for x in range(k))
            struct.pack_into("<i", expected, d_at + i * pitch + 4 * j, max(total, 0))
    assert await system.memory.read(0, len(before)) == expected
    assert await system.host.read_qword(spec.RegSamples) == 1
    assert await system.count("CountMacs") == m * n * k
    assert await system.count("CountLoadBytes") == (m + n) * k


@cocotb.test(timeout_time=20, timeout_unit="us")
async def error_responses_are_faults(top):
    system = await System(top).start()
    spec = system.spec
    beyond = {"Address": MEMORY_BYTES - 16, "Rows": 1, "Cols": 40}
    for opcode, descriptor in (
        (spec.OpLoad, spec.descriptor("Load", ElementBits=8, **beyond)),
        (spec.OpStore, spec.descriptor("Store", Raw=1, SumDtype=spec.Int32, **beyond)),
    ):
        assert await system.submit(descriptor) == spec.FaultMemory
        assert await system.host.read_qword(spec.RegFaultCommand) == opcode
        assert await system.host.read_qword(spec.RegStatus) == spec.StatusFaulted
    assert await system.submit() == spec.FaultNone


@cocotb.test(timeout_time=20, timeout_unit="us")
async def registers_take_halves_and_refuse_the_rest(top):
    system = await System(top).start()
    spec, host = system.spec, system.host
    assert (await host.read(spec.RegId, 8)).data == b"SYSTOLE\0"
    await host.write_dword(spec.RegRingBase + 4, 0x01234567)
    await host.write_dword(spec.RegRingBase, 0x89ABCDEF)
    await host.write_dword(spec.RegDmaLimit + 4, 5)
    assert await host.read_qword(spec.RegRingBase) == 0x0123456789ABCDEF
    assert await host.read_dword(spec.RegRingBase) == 0x89ABCDEF
    assert await host.read_dword(spec.RegRingBase + 4) == 0x01234567
    assert await host.read_qword(spec.RegDmaLimit) == 0

    await host.write_dword(spec.RegDoorbell, 0)  # The same again is no carry into its high half.
    assert await host.read_qword(spec.RegStatus) == 0

    after_counters = spec.RegCounters + 8 * spec.Counters
    assert (await host.read(after_counters - 8, 8)).resp == AxiResp.OKAY
    assert (await host.read(after_counters, 8)).resp == AxiResp.DECERR
    assert (await host.read(spec.RegReset, 8)).resp == AxiResp.SLVERR
    assert (await host.write(spec.RegStatus, bytes(8))).resp == AxiResp.SLVERR
    assert (await host.write(spec.RegRingBase, bytes(2))).resp == AxiResp.SLVERR
    assert await host.read_qword(spec.RegRingBase) == 0x0123456789ABCDEF


def main(program, folder):
    export = Path(folder).resolve() / "export"
    settings = [f"--set={setting}" for setting in DEVICE]
    subprocess.run([program, "export", export, "--top=core", *settings], check=True)
    runner = get_runner("icarus")
    runner.build(
        sources=[export / name for name in (export / "files.f").read_text().split()],
        hdl_toplevel="systole_top",
        build_dir=export.with_name("build"),
        timescale=("1ns", "1ps"),
        always=True,
    )
    results = runner.test(
        test_module=Path(__file__).stem,
        hdl_toplevel="systole_top",
        seed=1,
        # Lanes without a strobe may be X. Where that matters, random bits fail a comparison.
        extra_env={
            "SYSTOLE_EXPORT": str(export),
            "COCOTB_RESOLVE_X": "random",
            "PYTHONDONTWRITEBYTECODE": "1",
        },
    )
    tests, failures = get_results(results)
    return 0 if tests > 0 and failures == 0 else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
