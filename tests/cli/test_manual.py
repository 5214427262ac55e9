"""The examples in the README and the manual do what they say."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def test_the_readmes_kernel_gives_the_report_shown_and_its_cure_works(cosim):
    kernel, file = blocks("README.md", "python")[0], Path("shift.py")
    file.write_text(kernel)
    _command, _, report = blocks("README.md", "console")[1].partition("\n")
    assert cosim.run(file, sim="icarus").summary().startswith(report)

    file.write_text(
        kernel.replace("shmem.barrier_all()", "shmem.udma_quiet(right); shmem.barrier_all()")
    )
    assert cosim.run(file, sim="icarus").findings == ()


def test_the_readmes_cpp_is_the_example_and_gives_the_report_shown(cosim, monkeypatch):
    monkeypatch.chdir(ROOT)
    command, _, report = blocks("README.md", "console")[0].partition("\n")
    folder = Path(command.partition("TEST=")[2])
    assert blocks("README.md", "cpp")[0] in (folder / "shift.cpp").read_text()
    assert cosim.run(folder).summary().startswith(report)


def test_the_python_host_example_passes(spawn):
    Path("examples").symlink_to(ROOT / "examples")
    Path("test_example.py").write_text(blocks("docs/cpp.md", "python")[0])
    arguments = ("-p", "ascend_cosim.pytest_plugin", "test_example.py")
    out, err = spawn("pytest", *arguments).communicate(timeout=1200)
    assert " 1 passed" in out, out + err


def test_the_pytest_example_passes(spawn):
    Path("test_example.py").write_text(blocks("docs/command-line.md", "python")[-1])
    arguments = ("-p", "ascend_cosim.pytest_plugin", "--cosim-sim", "icarus")
    out, err = spawn("pytest", *arguments).communicate(timeout=1200)
    assert " 4 passed" in out, out + err


def test_links_lead_somewhere():
    links = [
        page.parent / link
        for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md"))
        for link in re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]+)?\)", page.read_text())
    ]
    assert links and [link for link in links if not link.exists()] == []
