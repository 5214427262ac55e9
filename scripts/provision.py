"""Make .venv from uv.lock. The Makefile runs this on whatever python3 the machine has.

It uses the standard library only, and syntax old enough for an old Python to say that it is too
old. pip fetches uv, and uv installs the rest. If this Python cannot host cocotb, .venv is made from
the one that is locked with the simulators.
"""

import fcntl
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent
VENV = ROOT / ".venv"
SETUP = ROOT / "build" / "setup"
HELPERS = SETUP / "helpers"
SOURCES = ("hdl", "pymodels", "tb")
INSTALLERS_PATH = os.pathsep.join(map(str, (HELPERS, *(ROOT / name for name in SOURCES))))
LOG = SETUP / "setup.log"

INSTALL_LOCKED_PYTHON = """
import sys
from ascend_cosim.toolchain.locked import environment
prefix = environment("simulators", "Python and the simulators", lambda text: None)
sys.stdout.write(str(prefix / "bin" / "python3"))
"""


def say(text):
    print(text, file=sys.stderr, flush=True)


def fail(text):
    say("error: " + text)
    sys.exit(3)


def run(purpose, *command, **variables):
    """Run a command with its messages in the log, and return what it printed."""
    with LOG.open("a") as log:
        done = subprocess.run(
            [str(word) for word in command],
            cwd=ROOT,
            env=dict(os.environ, **variables),
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )
        log.write(done.stdout)
    if done.returncode:
        say("\n".join(LOG.read_text(errors="replace").splitlines()[-10:]))
        fail(f"could not {purpose}; the whole log is in {LOG}")
    return done.stdout


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


def find_pip():
    """The command that runs pip on this Python."""
    if succeeds(sys.executable, "-m", "pip", "--version"):
        return [sys.executable, "-m", "pip"]
    if not succeeds(sys.executable, "-m", "venv", "--clear", SETUP / "pip"):
        fail(f"{sys.executable} has neither pip nor venv; on Debian, install python3-venv")
    return [SETUP / "pip" / "bin" / "python", "-m", "pip"]


def locked_requirement(name):
    """A package's version and hashes in uv.lock, as a line for pip."""
    lock = (ROOT / "uv.lock").read_text()
    package = re.search(rf'^name = "{name}"\nversion = "(.*?)"\n(.*?)\n\n', lock, re.M | re.S)
    hashes = re.findall(r"sha256:\w+", package[2])
    return f"{name}=={package[1]} " + " ".join(f"--hash={digest}" for digest in hashes)


def install_helpers(pip, *requirements):
    listing = SETUP / "helpers.txt"
    listing.write_text("\n".join(requirements))
    options = ["--no-deps", "--upgrade", "--target", HELPERS, "--requirement", listing]
    run("install the set-up tools", *pip, "install", *options)


def choose_python(pip):
    """This Python if it is a suitable release and has the shared libpython that cocotb loads."""
    probe = "import find_libpython; print(find_libpython.find_libpython() or '', end='')"
    if not (3, 11) <= sys.version_info < (3, 15):  # The releases that cocotb has wheels for.
        reason = "is not Python 3.11 to 3.14"
    elif run("look for libpython", sys.executable, "-c", probe, PYTHONPATH=str(HELPERS)):
        return sys.executable
    else:
        reason = "has no shared libpython"
    say(f"{sys.executable} {reason}: installing Python and the simulators from conda-forge")
    # The locked releases of the last two do not run on Python 3.10.
    install_helpers(pip, locked_requirement("py-rattler"))
    install_helpers(pip, "filelock==3.20.3", "platformdirs==4.5.1")
    install = sys.executable, "-c", INSTALL_LOCKED_PYTHON
    return run("install Python", *install, PYTHONPATH=INSTALLERS_PATH)


def main():
    if sys.version_info < (3, 10):  # noqa: UP036
        fail(f"Python 3.10 or later is needed, not {sys.version.split()[0]}; try PYTHON=python3.12")
    development = "--dev" in sys.argv
    SETUP.mkdir(parents=True, exist_ok=True)
    with (SETUP / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        LOG.write_text("")
        say(f"Installing the Python packages{' and test tools' * development} into .venv")
        pip = find_pip()
        install_helpers(pip, locked_requirement("uv"), locked_requirement("find-libpython"))
        options = ["--frozen", "--inexact", "--compile-bytecode", "--python", choose_python(pip)]
        if not development:
            options.append("--no-dev")
        uv = HELPERS / "bin" / "uv"
        run("install the Python packages", uv, "sync", *options, UV_PROJECT_ENVIRONMENT=str(VENV))
        # Under PYTHONDONTWRITEBYTECODE, every run would otherwise compile these again.
        succeeds(VENV / "bin" / "python", "-m", "compileall", *(ROOT / name for name in SOURCES))


if __name__ == "__main__":
    main()
