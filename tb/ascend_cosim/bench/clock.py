"""The clock of a bench, which steps every driver from one task."""

import os
from collections.abc import Callable
from typing import Any, Protocol

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import Event

__all__ = ["INPUTS_VARIABLE", "BenchClock", "Driver", "start"]

INPUTS_VARIABLE = "ASCEND_COSIM_BENCH_INPUTS"


class Driver(Protocol):
    """Something that drives or watches pins, and that a ``BenchClock`` steps."""

    def tick(self) -> None:
        """Called at each rising edge. Pins still show their values from before it."""

    def reset(self) -> None:
        """Drop what is in flight, and drive idle values."""


class BenchClock:
    """Counts a bench's cycles, steps its drivers, and lets a test wait. ``start`` makes one."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self.cycle = 0
        """Rising edges so far."""
        self._drivers: list[Driver] = []
        self._callbacks: list[Callable[[], None]] = []
        self._waiters: list[tuple[Callable[[], object], Event]] = []
        self._in_reset = True

    def attach(self, driver: Driver) -> None:
        driver.reset()
        self._drivers.append(driver)

    def each_cycle(self, callback: Callable[[], None]) -> None:
        """Call it at each rising edge outside reset, after the drivers."""
        self._callbacks.append(callback)

    async def until(self, done: Callable[[], object], limit: int = 100_000, what: str = "") -> None:
        """Wait for the first edge at which ``done()`` holds. Fail after ``limit`` cycles."""
        deadline, woken = self.cycle + limit, Event()
        self._waiters.append((lambda: done() or self.cycle >= deadline, woken))
        await woken.wait()
        assert done(), f"waited {limit} cycles for {what or 'a condition'}"

    async def cycles(self, count: int) -> None:
        end = self.cycle + count
        await self.until(lambda: self.cycle >= end, count)

    async def quiet(self, limit: int = 100_000) -> None:
        """Wait until no ``busy`` output is high, as after the reset sweep."""
        await self.cycles(2)
        await self.until(lambda: not self.dut.any_busy.value, limit, "busy to fall")

    async def reset(self) -> None:
        """Reset the block and every driver, at any moment, and wait for the block's sweep."""
        self._in_reset = True
        for driver in self._drivers:
            driver.reset()
        self.dut.rst.value = 1
        await self.cycles(3)
        self.dut.rst.value = 0
        self._in_reset = False
        await self.quiet()

    async def follow_edges(self) -> None:
        """Step the drivers at every rising edge. ``start`` runs this as a task."""
        edge = self.dut.clk.rising_edge
        while True:
            await edge
            self.cycle += 1
            if not self._in_reset:
                for driver in self._drivers:
                    driver.tick()
                for callback in self._callbacks:
                    callback()
            for waiter in [waiter for waiter in self._waiters if waiter[0]()]:
                self._waiters.remove(waiter)
                waiter[1].set()


async def start(dut: Any) -> BenchClock:
    """Zero every input, start the clock, reset the block and wait for its sweep."""
    for pin in os.environ[INPUTS_VARIABLE].split():
        dut[pin].value = 0
    dut.rst.value = 1
    Clock(dut.clk, 1, unit="ns", impl="gpi").start(start_high=False)
    clock = BenchClock(dut)
    cocotb.start_soon(clock.follow_edges())
    await clock.reset()
    return clock
