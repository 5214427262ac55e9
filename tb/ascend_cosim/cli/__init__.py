"""The ``ascend-cosim`` command.

Each command has a module of its own, and imports what it needs when it runs, so that ``--help``
does not wait for numpy.
"""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from ..support.errors import ToolchainError, blaming_memory_limits
from .status import Status

__all__ = ["execute", "invoke", "main"]

_COMMANDS = {
    "run": ("run:run", "Run a program on the RTL, and report what it found."),
    "test": ("own_tests:run_own_tests", "Run your own cocotb tests on the whole system."),
    "waves": ("waves:waves", "Open the waves of a run in GTKWave."),
    "explore": ("explore:explore", "Search for a schedule under which a program fails."),
    "sweep": ("sweep:sweep", "Vary settings, and tabulate time and bandwidth."),
    "regress": ("regress:regress", "Run tests by seeds by simulators, and write JUnit XML."),
    "calibrate": ("calibrate:calibrate", "Fit a timing file to times measured on a device."),
    "list": ("listing:list_all", "Show the workloads, chips, RTL fields and timing keys."),
    "disasm": ("disasm:disasm", "List CCU microcode."),
    "export": ("export:export", "Write a unit as stand-alone Verilog."),
    "doctor": ("doctor:doctor", "Check the toolchain, and say how to mend it."),
    "cache": ("cache:cache", "Show the size of the build cache, or clear it."),
}
"""Each one's module and function, and its line in the list of commands."""


def _app(arguments: list[str]) -> typer.Typer:
    """Typer is slow to prepare a command's options, so only the chosen command is imported."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    helps = {"help_option_names": ["-h", "--help"]}
    app.callback(invoke_without_command=True, context_settings=helps)(_top)
    chosen = next((word for word in arguments if not word.startswith("-")), None)
    for name, (home, line) in _COMMANDS.items():
        app.command(name, short_help=line)(_load(home) if name == chosen else lambda: None)
    return app


def _load(home: str) -> Any:
    module, function = home.split(":")
    return getattr(import_module(f".{module}", __name__), function)


def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Run Ascend communication kernels against RTL of the hardware that they drive.

    Exit status: 0 passed, 1 a finding of severity error, 2 bad usage or input, 3 a broken
    toolchain.
    """
    if version:
        from importlib import metadata

        print(f"ascend-cosim {metadata.version('ascend-cosim')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help(), file=sys.stderr)
        raise typer.Exit(Status.USAGE)


def main() -> NoReturn:
    # The models do no linear algebra, and a pool of threads slows numpy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A report may quote any text of the program's.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Nearly all objects come from imports and live to the end, so collecting only costs time.
    gc.set_threshold(200_000)
    status = execute(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def invoke(arguments: list[str]) -> int:
    """Run a command line, and let its errors pass. One command calls another by this."""
    return int(_app(arguments)(arguments, prog_name="ascend-cosim", standalone_mode=False) or 0)


def execute(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        with blaming_memory_limits():
            return invoke(arguments)
    except typer.TyperException as error:
        _withdraw_last_verdict(arguments)
        return _refuse(getattr(error, "format_message", error.__str__)(), Status.USAGE)
    except (typer.Abort, KeyboardInterrupt):
        return Status.INTERRUPTED
    except (ToolchainError, OSError) as error:
        return _refuse(str(error), Status.TOOLCHAIN)
    except Exception as error:
        from ascend_models.base.errors import CompileError, UsageError

        if not isinstance(error, UsageError):
            raise
        if not isinstance(error, CompileError):
            return _refuse(str(error), Status.USAGE)
        print(error, file=sys.stderr)
        return Status.USAGE


def _withdraw_last_verdict(arguments: list[str]) -> None:
    """A command line that is refused must not leave the last run's pass in its folder either."""
    from ascend_models.base.errors import UsageError

    from ..support.folder import OutputFolder
    from .options import output_path

    name, *words = arguments or [""]
    if name not in ("run", "test", "explore", "sweep", "regress"):
        return
    commands: Any = typer.main.get_command(_app(arguments))
    lenient = {"resilient_parsing": True, "ignore_unknown_options": True}
    given = commands.commands[name].make_context(name, words, **lenient).params
    named = given.get("target") or given.get("targets") or ()
    targets = [
        word for word in ([named] if isinstance(named, str) else named) if not word.startswith("-")
    ]
    out = Path(given["out"]) if given.get("out") else None
    path = output_path(name, out, () if name == "regress" else targets)
    with suppress(UsageError), OutputFolder(path):
        pass


def _refuse(message: str, status: Status) -> Status:
    print("error:", *message.splitlines(), file=sys.stderr)
    return status
