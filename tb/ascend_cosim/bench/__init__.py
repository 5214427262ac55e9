"""Block-level cocotb benches: a runner, and drivers that check the protocols as they go."""

from .axi import AxiMemory, SparseMemory
from .bins import cover
from .choices import configured
from .clock import BenchClock, start
from .runner import run_bench
from .streams import StreamSink, StreamSource

__all__ = [
    "AxiMemory",
    "BenchClock",
    "SparseMemory",
    "StreamSink",
    "StreamSource",
    "configured",
    "cover",
    "run_bench",
    "start",
]
