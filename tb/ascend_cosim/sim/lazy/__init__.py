"""Verilog that works out a value only when something needs it, for Verilator.

In Yosys's Verilog every net is a statement of its own, and Verilator evaluates them all at each
edge. Here a module is flat, and each register and RAM port takes its logic inside its own enable.
So a payload is copied only when it moves. A stage in which nothing can change is skipped whole.
"""

from .module import write_module
from .netlist import NotLazy, read_netlist

__all__ = ["NotLazy", "read_netlist", "write_module"]
