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

from ascend_models.base.errors import CompileError, UsageError

from ..support.errors import ToolchainError, blaming_memory_limits
from .options import output_path
from .status import Status

__all__ = ["execute", "main"]

_COMMANDS = {
    "run": "run:run",
    "test": "own_tests:run_own_tests",
    "waves": "waves:waves",
    "explore": "explore:explore",
    "sweep": "sweep:sweep",
    "regress": "regress:regress",
    "calibrate": "calibrate:calibrate",
    "list": "listing:list_all",
    "disasm": "disasm:disasm",
    "export": "export:export",
    "doctor": "doctor:doctor",
}
"""Each one's module and function."""


def _app(arguments: list[str]) -> typer.Typer:
    """Typer is slow to prepare a command's options, so only the chosen command gets its own."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    helps = {"help_option_names": ["-h", "--help"]}
    app.callback(invoke_without_command=True, context_settings=helps)(_top)
    chosen = next((word for word in arguments if not word.startswith("-")), None)
    for name in [chosen] if chosen in _COMMANDS and chosen == arguments[0] else _COMMANDS:
        module, function = _COMMANDS[name].split(":")
        command = getattr(import_module(f".{module}", __name__), function)
        app.command(name, help=command.__doc__)(command if name == chosen else lambda: None)
    return app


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


def execute(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        with blaming_memory_limits():
            app = _app(arguments)
            return int(app(arguments, prog_name="ascend-cosim", standalone_mode=False) or 0)
    except typer.TyperException as error:
        _withdraw_last_verdict(arguments)
        return _refuse(getattr(error, "format_message", error.__str__)(), Status.USAGE)
    except (typer.Abort, KeyboardInterrupt):
        return Status.INTERRUPTED
    except (ToolchainError, OSError) as error:
        return _refuse(str(error), Status.TOOLCHAIN)
    except CompileError as error:
        print(error, file=sys.stderr)
        return Status.USAGE
    except UsageError as error:
        return _refuse(str(error), Status.USAGE)


def _withdraw_last_verdict(arguments: list[str]) -> None:
    """A command line that is refused must not leave the last run's pass in its folder either."""
    from ..support.folder import OutputFolder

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
