"""Rules that every component keeps, and the helpers that join components."""

import gc
import re

import pytest
from amaranth import Module, Signal
from amaranth.hdl import Fragment
from amaranth.lib import data, stream, wiring

from ascend_cosim.export import UNITS
from ascend_hdl.chip import Chip
from ascend_hdl.config import ASCEND_950, TransportConfig
from ascend_hdl.lib.fields import fan_out
from ascend_hdl.transport import Crossbar

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")


@pytest.fixture(autouse=True)
def collect_unused_hardware():
    """Amaranth warns of it when it is collected, which must not happen in another test."""
    yield
    gc.collect()


def test_each_docstring_gives_the_latency_and_lists_exactly_the_ports(monkeypatch):
    made, construct = [], wiring.Component.__init__

    def record(self, *arguments, **keywords):
        construct(self, *arguments, **keywords)
        made.append(self)

    monkeypatch.setattr(wiring.Component, "__init__", record)
    Chip(ASCEND_950), Crossbar(TransportConfig(), 2)
    ports = {}
    for component in made:  # It grows, since elaborating a component makes those inside it.
        kind = type(component)
        if kind.__module__.startswith("ascend_hdl") and kind is not Chip:
            if kind not in ports:
                component.elaborate(None)
            ports.setdefault(kind, set()).update(component.signature.members)
    assert len(ports) > 50
    for kind, members in ports.items():
        about, _, listing = kind.__doc__.partition("Ports:\n")
        indent = re.match(" *", listing)[0]
        listed = re.findall(rf"^{indent}(\w[\w, ]*):", listing, re.MULTILINE)
        assert "Latency: " in about, kind
        assert set(", ".join(listed).split(", ")) == members, kind


def test_every_signal_has_a_name_for_waves_and_tests(monkeypatch):
    """Amaranth finds none in ``a, b = Signal(), Signal()``. Verilator refuses ``this``."""
    made, construct = [], Signal.__init__

    def record(self, *arguments, src_loc_at=0, **keywords):
        construct(self, *arguments, src_loc_at=src_loc_at + 1, **keywords)
        made.append(self)

    monkeypatch.setattr(Signal, "__init__", record)
    for name in ("chip", "switch"):
        Fragment.get(UNITS[name].make(small=True), None)
    assert len(made) > 1000
    useless = ("$signal", "$like", "this", "super")
    assert {each.src_loc for each in made if each.name in useless} == set()


@pytest.mark.parametrize(
    ("listener", "cause"),
    [
        (stream.Signature(data.StructLayout({"slot": 8}), always_ready=True), "does not carry"),
        (stream.Signature(data.StructLayout({"queue": 8})), "can be stalled"),
    ],
)
def test_a_fan_out_refuses_a_listener_of_another_type(listener, cause):
    source = stream.Signature(data.StructLayout({"queue": 8}), always_ready=True)
    with pytest.raises(TypeError, match=cause):
        fan_out(Module(), source.create(), listener.flip().create())
