"""What a run shows of itself: the summary's profile, the timeline and the save file."""

import json
from itertools import pairwise
from pathlib import Path

import pytest

from ascend_cosim import Result

EXAMPLES = Path(__file__).parents[2] / "examples"


class Trace:
    def __init__(self, folder):
        self.events = json.loads(Path(folder, "trace.json").read_text())["traceEvents"]
        names = [event for event in self.events if event["name"] == "thread_name"]
        self.tracks = {e["tid"]: (e["pid"] - 1000, e["args"]["name"]) for e in names}
        self.slices = [event for event in self.events if event["ph"] == "X"]

    def around(self, end):
        """The one slice that an arrow's end lies in."""
        on_track = (each for each in self.slices if each["tid"] == end["tid"])
        (found,) = (each for each in on_track if each["ts"] < end["ts"] < each["ts"] + each["dur"])
        return (*self.tracks[found["tid"]], found["name"].split()[0])

    def arrows(self):
        ends = {phase: [e for e in self.events if e["ph"] == phase] for phase in "sf"}
        assert all(s["ts"] <= f["ts"] for s, f in zip(ends["s"], ends["f"], strict=True))
        return {(self.around(s), self.around(f)) for s, f in zip(ends["s"], ends["f"], strict=True)}


def test_a_signal_points_to_the_wait_that_it_ends(cli):
    assert cli("run", EXAMPLES / "neighbour_signal.py", "--trace", "--out", ".").status == 0
    trace, put = Trace("."), (0, "udma to PE 1", "udma_put_signal_nbi")
    assert (put, (1, "aiv0", "signal_wait_until")) in trace.arrows()
    wait = next(each for each in trace.slices if each["name"].startswith("signal_wait_until"))
    assert wait["args"]["line"] == 12 and wait["args"]["source"].startswith("shmem.signal_wait")


def test_pipes_have_tracks_and_flags_have_arrows(cli):
    file = EXAMPLES / "cube_to_vector.py"
    assert cli("run", file, "-p", "blocks=1", "--trace", "--out", ".").status == 0
    arrows = Trace(".").arrows()
    assert ((0, "aic0.FIX", "ffts_cross_core_sync"), (0, "aiv1", "wait_flag_dev")) in arrows
    assert ((0, "aiv0.MTE2", "copy_gm_to_ubuf"), (0, "aiv0.MTE3", "wait_flag")) in arrows


def test_missions_have_tracks_whose_slices_never_overlap(cli):
    assert cli("run", "broadcast", "--pes", 2, "--trace", "--no-check", "--out", ".").status == 0
    trace = Trace(".")
    assert {(0, "mission0"), (0, "mission0 operations"), (0, "loop0")} <= {*trace.tracks.values()}
    assert any(
        signal[0] == 0 and wait[:2] == (1, "mission0 (2)") for signal, wait in trace.arrows()
    )
    for tid in trace.tracks:
        own = sorted((each["ts"], each["dur"]) for each in trace.slices if each["tid"] == tid)
        assert all(start + length <= after for (start, length), (after, _) in pairwise(own))


def test_the_summary_and_the_counters_say_where_the_cycles_went(cli):
    status, out, _ = cli("run", "allgather", "--pes", 2, "-p", "size=64K", "--trace", "--out", ".")
    result, events = Result.read("."), Trace(".").events
    requests = [link for link in result.links if link.plane == "request"]
    assert status == 0 and "Bottleneck: the link from PE " in out
    assert [link.payload_flits for link in requests] == [1024, 1024]
    assert result.waits[0].call == result.critical_path[0].call == "udma_quiet"

    def area(name):
        own = [e for e in events if (e["ph"], e["pid"], e["name"]) == ("C", 1000, name)]
        return sum(a["args"]["% of peak"] / 100 * (b["ts"] - a["ts"]) for a, b in pairwise(own))

    link = sum(each.busy_cycles for each in result.links if each.pe == 0)
    (memory,) = (each.busy_cycles for each in result.busy if (each.pe, each.name) == (0, "memory"))
    assert (area("link to PE 1"), area("memory")) == pytest.approx((link, memory), rel=0.03)


@pytest.mark.parametrize("picture", ["--trace", "--waves"])
def test_looking_changes_nothing_and_findings_are_marked(cli, picture):
    command = ("run", EXAMPLES / "bugs/15_ub_store_without_flag.py", "--sim=icarus", "--seed=3")
    assert (
        cli(*command, "--out", "plain").status == cli(*command, picture, "--out", ".").status == 1
    )
    assert Result.read(".") == Result.read("plain")
    cycle = Result.read(".").findings[0].cycle
    if picture == "--trace":
        assert [e["ts"] for e in Trace(".").events if e["name"] == "data-race"] == [cycle]
    else:
        save_file = Path("waves.gtkw").read_text()
        assert f" -1 {cycle * 10**6} -1 " in save_file and "[markername] Adata-race" in save_file
