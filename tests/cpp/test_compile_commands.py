"""The settings of single sources: from a compile_commands.json, and from cosim.toml's [[files]]."""

import json
import re

import pytest

from ascend_cosim import UsageError
from ascend_models.cpp.compile_commands import read_database
from ascend_models.cpp.project_file import read_project

from .harness import PROGRAMS, passes

KERNEL = """
#include "kernel_operator.h"
#include "sizes.h"
__global__ __aicore__ void say() { printf("%s %d\\n", WHO, SIZE); }
void launch(void* stream) { say<<<1, nullptr, stream>>>(); }
"""
MAIN = f"""
#include "{PROGRAMS / "device.h"}"
void launch(void* stream);
int main() {{
    Device device;
    launch(device.stream);
    device.wait();
    printf("%s %s\\n", WHO, aclrtGetSocName());
}}
"""


@pytest.fixture
def checkout(tmp_path):
    files = {
        "repo/src/kernel.cpp": KERNEL,
        "repo/src/main.cpp": MAIN,
        "repo/my include/sizes.h": "#define SIZE 64",
        "repo/my include/kernel_operator.h": "#error not ours",
        "repo/build/flags.rsp": "-DFROM_FILE",
        "toolkit/include/acl/acl.h": "#error not ours",
        "toolkit/tikcpp/sizes.h": "#error the toolkit's",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path / "repo"


def database(checkout, *commands, root=None):
    """Each command is a file's name in src, and its flags."""
    entries = [
        {"directory": f"{root or checkout}/build", "file": f"../src/{name}"}
        | {"command" if isinstance(flags, str) else "arguments": flags}
        for name, flags in commands
    ]
    (checkout / "build" / "compile_commands.json").write_text(json.dumps(entries))
    return str(checkout / "build")


def test_a_vendors_build_gives_each_file_its_settings(cosim, checkout, capsys):
    toolkit = checkout.with_name("toolkit")
    kernel = (
        f"bisheng -xcce --cce-aicore-arch=dav-c220-vec -I{toolkit}/include -I{toolkit}/tikcpp "
        r'-isystem "../my include" -DWHO=\"kernel\" -mllvm -cce-aicore-addr-transform -c kernel.cpp'
    )
    database(checkout, ("kernel.cpp", kernel), ("main.cpp", ["g++", "-D", 'WHO="main"']))
    (checkout / "cosim.toml").write_text('sources = ["src/*.cpp"]\ncompile_commands = "build"')
    passes(cosim, checkout, chip=None)
    assert "[PE 0 aiv0] kernel 64\n[PE 0] main Ascend910B1\n" in capsys.readouterr().out


def test_files_have_settings_of_their_own(checkout):
    database(checkout, ("kernel.cpp", "cc -DA"), ("kernel.cpp", "cc -DB"), ("main.cpp", "cc -DC"))
    (checkout / "cosim.toml").write_text(
        'sources = ["src/*.cpp"]\ncompile_commands = "build"\nparams = { n = 3 }\n[[files]]\n'
        'sources = "src/k*.cpp"\nratio = "1:0"\ndefine = { N = "{n}" }\ninclude = "my include"'
    )
    sources = read_project(checkout / "cosim.toml").sources(None, has_host=True)
    kernel, main = (sources.by_file[file] for file in sources.files)
    assert (kernel.ratio, kernel.define) == ((1, 0), ("N=3",))
    assert kernel.include == (checkout / "my include",)
    assert (main.ratio, main.define) == (None, ("C",))


def test_a_database_from_another_machine_moves_with_the_sources(checkout):
    flags = [
        *("ccec", "--npu-arch=dav-3510", "-I/home/ci/work/my include", "-I/opt/gone", "@flags.rsp"),
        *("-DKEPT=1", "-DDROPPED", "-UDROPPED", "-D_GLIBCXX_USE_CXX11_ABI=0", "-Dkernel_EXPORTS"),
        *("-include", "stdint.h"),
    ]
    commands = ("kernel.cpp", flags), ("../other/kernel.cpp", "cc -DOTHER")
    file = checkout / "src" / "kernel.cpp"
    settings, chip = read_database(database(checkout, *commands, root="/home/ci/work"), [file])[
        file
    ]
    assert settings.later_include == (checkout / "my include",)
    assert settings.define == ("FROM_FILE", "KEPT=1")
    assert (settings.forced, settings.ratio, chip) == (("stdint.h",), None, "950")


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        ([("main.cpp", "cc -DA"), ("main.cpp", "cc -DB")], "compiled in 2 different ways"),
        ([("kernel.cpp", "cc")], "has none of the sources, such as main.cpp"),
        ([("main.cpp", "cc 'open")], "No closing quotation"),
        ([("main.cpp", "cc @gone.rsp")], "gone.rsp: No such file"),
        ([("main.cpp", None)], "entry 1 needs directory, file, and command or arguments"),
    ],
)
def test_a_database_that_cannot_serve_is_refused(checkout, commands, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        read_database(database(checkout, *commands), [checkout / "src" / "main.cpp"])
