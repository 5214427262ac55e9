"""An option that is declared once reaches the commands, Python, the replay and a cluster."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import typer

from ascend_cosim import Result, UsageError
from ascend_cosim.cli.run_options import with_run_options
from ascend_cosim.regression.batch import Attempt
from ascend_cosim.regression.bundle import Bundle, bundle, on_copy, restore
from ascend_cosim.runs.request import make_request
from ascend_models import Finding, Kind, Severity, Site
from ascend_models.settings.option_model import option
from ascend_models.settings.options import Options


@dataclass(frozen=True, kw_only=True)
class More(Options):
    folders: tuple[str, ...] = option((), "-F", metavar="DIR", help="Folders.", is_path=True)
    switches: tuple[str, ...] = option((), "--switch", help="Switches.")
    greeting: str = option("", help="Some text.")
    attach: int | None = option(None, help="A debugger.", interactive=True)


def parse(words, **how):
    app, seen = typer.Typer(), []

    @app.command()
    @with_run_options(**how)
    def command(options: More):
        seen.append(options)

    app(words, standalone_mode=False)
    return seen[0]


def test_the_replays_words_give_the_options_back():
    options = More().changed(
        pes=3,
        params={"size": "4K"},
        timing={"launch": "7"},
        check=False,
        folders=Path("a b"),
        switches=["-O2", "--x=1"],
        greeting="-n {pe}",
    )
    assert (options.folders, options.timing_values) == (("a b",), {"launch": "7"})
    assert parse(options.words()) == options
    assert More().changed(switches={"N": 4}).switches == ("N=4",)


def test_an_interactive_option_is_for_one_run_and_is_not_replayed():
    options = parse(["--attach", "0", "--pdb"], interactive=True)
    assert (options.attach, options.pdb) == (0, True)
    assert options.words() == More().words() == ["--sim", "verilator", "--seed", "0"]
    with pytest.raises(typer.TyperException, match="--attach"):
        parse(["--attach", "0"])


@pytest.mark.parametrize("command", ["run", "explore", "regress", "sweep"])
def test_each_command_has_each_option(cli, command):
    shown = cli(command, "--help").out.replace(",", " ").split()
    for each in Options.declared().values():
        sets_it_itself = each.name == "seed" and command in ("explore", "regress")
        wanted = not sets_it_itself and (command == "run" or not each.interactive)
        assert (each.flags[0].partition("/")[0] in shown) == wanted, each.name


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"sede": 1}, "unknown option 'sede'; choose from chip, pes"),
        ({"pes": "2"}, "PE count must be an integer, not '2'"),
        ({"check": "no"}, "True or False"),
        ({"params": ["size=1"]}, "a mapping"),
        ({"greeting": ["a"]}, "greeting must be text"),
    ],
)
def test_a_bad_keyword_is_refused(keywords, message):
    with pytest.raises(UsageError, match=message):
        More().changed(**keywords)


def test_the_replay_names_a_timing_file_by_its_absolute_path_and_a_profile_by_name(write_program):
    file = write_program("pass")
    Path("far.toml").write_text("link_latency = 77")
    for given, replayed in (("far.toml", str(Path("far.toml").absolute())), ("device", "device")):
        request = make_request(file, Options(timing=given))
        assert shlex.split(request.replay)[-2:] == ["--timing", replayed]


def test_the_files_that_options_name_travel_and_findings_name_the_originals(
    write_program, tmp_path
):
    for name, content in {"deep/a.h": b"text", "b.o": b"\0", ".git/c.h": b"hidden"}.items():
        Path("inc", name).parent.mkdir(parents=True, exist_ok=True)
        Path("inc", name).write_bytes(content)
    options = More(folders=("inc",)).with_paths(Path.absolute)
    request = replace(
        make_request(write_program("from ascend_models import cpp"), Options()), options=options
    )

    root = tmp_path / "worker"
    copy = on_copy(request, bundle(request, print).unpack(root))
    [folder] = copy.options.paths()
    assert folder.is_relative_to(root) and folder.parent == copy.target.file.parent
    [header] = [file for file in folder.rglob("*") if file.is_file()]
    assert header.read_text() == "text"

    finding = Finding(Kind.MISUSE, Severity.ERROR, f"in {header}", (Site(0, "host", str(header)),))
    what = {"target": "k", "chip": "950", "pes": 2, "sim": "icarus", "seed": 0, "params": {}}
    result = Result(**what, cycles=1, replay=copy.replay, findings=(finding,))
    told = restore(Attempt(request=copy, result=result), request, root).result
    own = str(Path("inc/deep/a.h").absolute())
    assert (told.findings[0].message, told.findings[0].sites[0].file) == (f"in {own}", own)
    assert told.replay == request.replay


def test_a_worker_keeps_cpp_at_one_path_so_that_it_compiles_once(tmp_path):
    def unpacked(text, scratch):
        return Bundle({Path("/home/k.cpp"): text}, set()).unpack(tmp_path / scratch)

    root = unpacked(b"int a;", "first")
    assert root == unpacked(b"int a;", "second") != unpacked(b"int b;", "first")
    assert (root / "home/k.cpp").read_bytes() == b"int a;"
