"""The ``ascend-cosim`` command.

Each command has a module of its own, and imports what it needs when it runs, so that ``--help``
does not wait for numpy.
"""

import gc
import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from ascend_models.base.errors import CompileError, UsageError

from ..support.errors import ToolchainError
from . import disasm, doctor, explore, export, listing, regress, run, sweep, waves
from .status import Status

__all__ = ["app", "main"]

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(run.run)
app.command()(waves.waves)
app.command()(explore.explore)
app.command()(sweep.sweep)
app.command()(regress.regress)
app.command("list")(listing.list_all)
app.command()(disasm.disasm)
app.command()(export.export)
app.command()(doctor.doctor)


@app.callback(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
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
    # Nearly all objects come from imports and live to the end, so collecting only costs time.
    gc.set_threshold(200_000)
    status = execute(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def execute(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        return int(app(arguments, prog_name="ascend-cosim", standalone_mode=False) or 0)
    except typer.TyperException as error:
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


def _refuse(message: str, status: Status) -> Status:
    print("error:", *message.splitlines(), file=sys.stderr)
    return status
