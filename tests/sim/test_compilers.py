from ascend_cosim import toolchain
from ascend_cosim.sim.compilers import Design, compile_design


def test_the_users_python_path_does_not_reach_verilators_scripts(tmp_path, monkeypatch):
    (tmp_path / "re.py").write_text("raise ImportError('this is for another Python')")
    tools = toolchain.provide("verilator", print)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    files = {"top.v": "module top(input a, output y); assign y = a; endmodule"}
    # Only a model that is compiled as one file needs a script.
    design = Design("top", files, ("--output-split", "0", "--output-groups", "0"), is_library=True)
    compile_design(design, "verilator", tools, tmp_path, tmp_path / "build.log")
    assert (tmp_path / "top.so").stat().st_size > 0
