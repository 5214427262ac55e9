"""A checkout of PTO in place of our headers. tiny_pto stands in for the vendor's."""

import pytest

from ascend_models.base.errors import CompileError
from tests.cpp.harness import PROGRAMS, marked, passes, run, write

OPTIONS = {"chip": "950", "library": PROGRAMS / "tiny_pto"}
TOP = "#include <pto/pto-inst.hpp>\nusing namespace pto;"
KERNEL = """
    const int own = get_block_idx(), bug = data[255];
    Row<int32_t> from{data + 64}, to{data + 16 * own};
    Tile<TileType::Vec, int32_t, 1, 8> tile;
    TASSIGN(tile, 0);
    TPUT(to, from, tile, bug != 1);  // put
    SYNCALL(bug != 2);
    assert(ld_dev(data + 16 * (1 - own) + 7, 0) == 0x01010101 || bug);  // read
"""
HOST = """
    const int bug = atoi(argv[1]);
    aclrtMemset(data + 64, 32, 1, 32);
    aclrtMemcpy(data + 255, 4, &bug, 4, ACL_MEMCPY_HOST_TO_DEVICE);
    LAUNCH;
"""


def test_its_own_steps_run_over_our_loads_and_stores(cosim, tmp_path):
    path = write(tmp_path, KERNEL, HOST, top=TOP, blocks=2)
    passes(cosim, path, args="0", **OPTIONS)
    for bug, marks in (("1", ["put"]), ("2", ["put", "read"])):
        [race] = run(cosim, path, args=bug, **OPTIONS).errors
        assert race.kind == "data-race"
        assert {site.line for site in race.sites} == set().union(*(marked(path, m) for m in marks))


def test_an_instruction_that_is_not_modelled_is_named(cosim, tmp_path):
    kernel = "Tile<TileType::Vec, int32_t, 1, 8> tile; TABS(tile, data);"
    with pytest.raises(CompileError, match="does not model TABS_IMPL"):
        run(cosim, write(tmp_path, kernel, top=TOP), **OPTIONS)
