"""cosim.toml, the options that go with C++, and the cache of builds."""

import re

import pytest

from ascend_cosim import UsageError
from ascend_models.cpp.project_file import read_project

from .harness import marked, passes, write

RACE = "st_dev(block_idx, data, 0);  // here"
ECHO = 'for (int i = 1; i < argc; i++) printf("<%s>", argv[i]);\nprintf(" %d\\n", VALUE);'


def test_a_project_takes_its_paths_from_its_file_and_gives_way_to_options(cosim, tmp_path, capsys):
    folder = tmp_path / "my $(project); 目录"
    (folder / "in c").mkdir(parents=True)
    (folder / "in c" / "value.h").write_text("#include <cstdio>\n#define VALUE (BASE + ROUNDS)")
    write(folder, host=ECHO, top='#include "value.h"', name="-a 'b'.cpp")
    (folder / "cosim.toml").write_text(
        """
        sources = ["*.cpp"]
        include = ["in c"]
        define = { BASE = 100, ROUNDS = "{rounds}" }
        args = "'{pe} of {pes}' `id` $HOME {rounds}"
        chip = "910B4"
        pes = 1
        params = { rounds = 2 }
        """
    )
    result = cosim.run(folder)
    assert (result.passed, result.target, result.chip) == (True, folder.name, "910B4")
    assert "[PE 0] <0 of 1><`id`><$HOME><2> 102\n" in capsys.readouterr().out

    passes(cosim, folder / "cosim.toml", params={"rounds": "1K"}, define="BASE=0", args=["a b"])
    assert "[PE 0] <a b> 1024\n" in capsys.readouterr().out


def test_an_include_pattern_gives_the_folders_that_match_it(tmp_path):
    for name in ("src/b/deep", "src/a", "lib[1]", "lib1"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "src" / "k.cpp").touch()
    file = tmp_path / "cosim.toml"

    file.write_text('sources = "src/k.cpp"\ninclude = ["lib[1]", "src/**"]')
    folders = read_project(file).sources(None, has_host=True).include
    assert folders == tuple(
        tmp_path / name for name in ("lib[1]", "src", "src/a", "src/b", "src/b/deep")
    )

    file.write_text('sources = "src/k.cpp"\ninclude = "src/k*"')
    with pytest.raises(UsageError, match=r"no folder .*src/k\*"):
        read_project(file).sources(None, has_host=True)


def test_a_waiver_holds_only_for_its_kind_and_place(cosim, tmp_path):
    path = write(tmp_path, RACE, blocks=2)
    [line] = marked(path)

    def outcome(waiver):
        text = f'sources = ["k.cpp"]\n[[waivers]]\nreason = "any may win"\n{waiver}'
        (tmp_path / "cosim.toml").write_text(text)
        result = cosim.run(tmp_path, chip="910B1", pes=1)
        return result.passed, [finding.waived for finding in result.waived]

    for place in ('file = "k.cpp"', f'file = "k.cpp"\nline = {line}', 'function = "work"'):
        assert outcome(f'kind = "data-race"\n{place}') == (True, ["any may win"])
    for place in ('file = "ok.cpp"', f'file = "k.cpp"\nline = {line + 1}', 'function = "ork"'):
        assert outcome(f'kind = "data-race"\n{place}') == (False, [])
    assert outcome('kind = "stale-read"\nfile = "k.cpp"') == (False, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it needs a list of files"),
        ("sources = [", "Invalid value"),
        ('sources = ["lost.cpp"]', "no file matches the source 'lost.cpp'"),
        ('sources = ["k.cpp"]\nincludes = []', "unknown key 'includes' (did you mean include?)"),
        ('sources = ["k.cpp"]\npes = "two"', "the PE count must be an integer"),
        ('sources = ["k.cpp"]\ninclude = ["lost"]', "there is no folder"),
        ('sources = ["k.cpp"]\ndefine = ["2=3"]', "a macro is NAME or NAME=VALUE"),
        ('sources = ["k.cpp"]\ndefine = ["ME={pe}"]', "all PEs run one build"),
        ('sources = ["k.cpp"]\nratio = "2:1"', "one of 0:1, 1:0, 1:1, 1:2"),
        ('sources = ["k.cpp"]\nflag = "k.cpp"', "FILE:LINE or by a FUNCTION"),
        ('sources = ["k.cpp"]\nargs = "it\'s"', "No closing quotation"),
        ('sources = ["k.cpp"]\nargs = "{size}"', "give it with -p size=VALUE"),
        ('sources = ["k.cpp"]\n[params]\nsize = 1', "no {size} uses it"),
        ('sources = ["k.cpp"]\n[[waivers]]\nkind = "deadlock"', "cannot waive 'deadlock'"),
        ('sources = ["k.cpp"]\n[[waivers]]\nkind = "misuse"\nfile = "k.cpp"', "needs a reason"),
        ('sources = ["k.cpp"]\n[[waivers]]\nkind = "misuse"\nreason = "x"', "needs a file"),
    ],
)
def test_a_bad_project_is_refused_with_its_cause(cosim, tmp_path, text, message):
    (tmp_path / "k.cpp").touch()
    (tmp_path / "cosim.toml").write_text(text)
    with pytest.raises(UsageError, match=re.escape(message)):
        cosim.run(tmp_path)


def test_a_project_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "k.cpp").touch()
    text, file = 'sources = ["k.cpp"]\npes = 3\n', tmp_path / "cosim.toml"
    file.write_text(text)
    clean = read_project(file)
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_project(file) == clean
    file.write_bytes(text.encode("utf-16"))
    with pytest.raises(UsageError, match="not UTF-8"):
        read_project(file)


def test_a_source_with_windows_line_ends_and_gbk_comments_shows_its_line(cosim, tmp_path):
    path = write(tmp_path, f"/* 数据 */ {RACE}", blocks=2)
    [line] = marked(path)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("gbk"))
    assert re.search(rf"k.cpp:{line}  /\* .* \*/ st_dev", cosim.run(path, chip="910B1").summary())


@pytest.mark.parametrize("option", [{"args": "1"}, {"define": "X"}, {"gdb": 0}])
def test_a_cpp_option_is_refused_for_a_workload(cosim, option):
    with pytest.raises(UsageError, match=r"is for a C\+\+ program"):
        cosim.run("allgather", **option)


def test_a_build_is_kept_until_anything_that_it_depends_on_changes(cosim, tmp_path, capsys):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir(), second.mkdir()
    (second / "value.h").write_text("#define VALUE (1 + MORE)")
    path = write(tmp_path, 'printf("%d %s\\n", VALUE, __TIME__);', top="#include <value.h>")

    def outcome(more=0):
        passes(cosim, path, include=[first, second], define={"MORE": more})
        out, err = capsys.readouterr()
        return int(re.search(r"aiv0\] (\d+)", out)[1]), "Compiling k.cpp" in err

    assert outcome() == (1, True)
    assert outcome() == (1, False)
    assert outcome(more=True) == (2, True)
    (second / "value.h").write_text("#define VALUE (5 + MORE)")
    assert outcome() == (5, True)
    (first / "value.h").write_text("#define VALUE 9")
    assert outcome() == (9, True)
