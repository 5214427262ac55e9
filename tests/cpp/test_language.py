"""Ordinary C++ runs, and what cannot run faithfully is refused at its line."""

import re

import pytest

from ascend_cosim import UsageError
from ascend_models.frontends.cpp.symbols import plain_name

from .harness import PROGRAMS, marked, passes, run, write

ORDINARY = [PROGRAMS / "ordinary.cpp", PROGRAMS / "ordinary_more.cpp"]


def test_ordinary_cpp_runs_and_each_pes_output_is_labelled(cosim, capsys):
    passes(cosim, ORDINARY, pes=2, args="{pe} {pes}")
    out, err = capsys.readouterr()
    for pe in range(2):
        assert f"[PE {pe}] I am {pe} of 2, on an Ascend910B1\n" in out
        assert f"[PE {pe}] no newline\n" in out
        assert f"[PE {pe}] and a complaint\n" in err


def test_both_simulators_give_the_same_cycles(cosim):
    results = [
        passes(cosim, ORDINARY, args="0 1", sim=sim, seed=3) for sim in ("verilator", "icarus")
    ]
    assert results[0].cycles == results[1].cycles


def test_a_core_prints_with_its_own_label(cosim, tmp_path, capsys):
    body = 'printf("%s %ld %5.2f %x %c 100%%\\n", "block", block_idx, half(1.5), 255, 65);'
    passes(cosim, write(tmp_path, body, blocks=2))
    assert "[PE 0 aiv1] block 1  1.50 ff A 100%\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("top", "body", "text"),
    [
        ("", "undefined_thing();  // here", "use of undeclared identifier 'undefined_thing'"),
        ("int host_only() { return 1; }", "data[0] = host_only();  // here", "host_only"),
        ("int counter;", "counter = 1;  // here", "variable 'counter'"),
        ("", "copy_gm_to_ubuf(data, data, 0, 1, 1, 0, 0);  // here", "no matching function"),
        ("", "pipe_barrier(6);  // here", "no matching function"),
        ("", "set_intra_block(PIPE_S, 1);  // here", "set_intra_block"),
        ("", "__atomic_fetch_add(data, 1, __ATOMIC_RELAXED);  // here", "a C++ atomic"),
        ("", "data[1] = __atomic_load_n(data, __ATOMIC_ACQUIRE);  // here", "a C++ atomic"),
        ("", '__asm__ volatile("nop");  // here', "inline assembly"),
        ("", "__builtin___clear_cache((char*)data, (char*)data + 4);  // here", "llvm.clear_cache"),
        (
            "struct Owner { __host_aicore__ Owner(const Owner&) {} };\n"
            "__global__ __aicore__ void takes(Owner owner) {}  // here",
            "",
            "not trivially copyable",
        ),
        ("int helper() { return 1; }", "helper();  // here", "only what is marked __aicore__"),
        ("int counter;", "counter++;  // here", "only what is marked __aicore__"),
        ("", "*new int = 1;  // here", "error: undefined reference to `operator new"),
        ("", "*new int = 1;  // here", "a kernel has no heap"),
        ("#include <mpi.h>\nint sum = MPI_Allreduce();  // here", "", "does not model MPI_All"),
        ('#include "aclnn/acl_meta.h"  // here', "", "does not model aclnn/"),
        ("", "AscendC::Matmul(data);  // here", "scope\nnote: ascend-cosim does not model Matmul"),
        ("using namespace AscendC;", "Mmad(data);  // here", "ascend-cosim does not model Mmad"),
        ("void f() { aclrtCmoAsync(); }  // here", "", "does not model aclrtCmoAsync"),
        (
            '#include "shmem.h"',
            "aclshmemx_roce_quiet();  // here",
            "RoCE, which ascend-cosim does not model",
        ),
        (
            '#include "shmem.h"',
            "aclshmemx_sdma_quiet();  // here",
            "SDMA, which ascend-cosim does not model",
        ),
        ("__simt_vf__ void f() {}  // here", "", "SIMT, which ascend-cosim does not model"),
        (
            "#include <torch/torch.h>\nat::Tensor x;  // here",
            "",
            "torch, which ascend-cosim does not model",
        ),
        ('#include "acl/acl_mdl.h"  // here', "", "does not model acl/acl_mdl.h"),
    ],
)
def test_a_mistake_is_refused_at_its_line(cosim, tmp_path, top, body, text):
    path = write(tmp_path, body, top=top)
    with pytest.raises(UsageError, match=re.escape(text)) as refusal:
        run(cosim, path)
    [line] = marked(path)
    assert f"{path}:{line}:" in str(refusal.value)
    assert ("does not model" in str(refusal.value)) == ("does not model" in text)


@pytest.mark.parametrize(
    ("top", "body", "host", "text"),
    [
        ("__aicore__ void missing();", "missing();", None, "missing() (in device code)"),
        ('extern "C" int rtGetDevice(int);', "", "rtGetDevice(0);", "does not model rtGetDevice"),
    ],
)
def test_a_function_that_nobody_defines_is_refused(cosim, tmp_path, top, body, host, text):
    with pytest.raises(UsageError, match=re.escape(text)):
        run(cosim, write(tmp_path, body, host, top=top))


def test_the_headers_of_what_is_out_of_scope_may_be_included(cosim, tmp_path):
    headers = [
        *("torch/extension.h", "torch_npu/csrc/core/npu/NPUStream.h", "shmem.h"),
        *("device_simt/team/shmem_device_simt_team.h", "device/gm2gm/engine/shmem_device_rdma.h"),
        "pto/comm/async/sdma/sdma_types.hpp",
    ]
    top = "".join(f'#include "{each}"\n' for each in headers)
    passes(cosim, write(tmp_path, top=top), define="USE_SIMT")


def test_a_hosts_file_may_have_a_block_num_of_its_own(cosim, tmp_path):
    host = tmp_path / "host.cpp"
    host.write_text('#include "shmem.h"\nint block_num = 8;\nint main() { return block_num - 8; }')
    passes(cosim, host)


def test_a_kernel_with_no_ratio_takes_the_options(cosim, tmp_path, capsys):
    top = 'template <int N> __global__ __aicore__ void hello() { printf("%d\\n", N); }'
    path = write(
        tmp_path, top=top, host="hello<1><<<1, nullptr, nullptr>>>(); aclrtSynchronizeDevice();"
    )

    def cores(**options):
        passes(cosim, path, **options)
        return sorted(re.findall(r"\[PE 0 (\w+)\] 1", capsys.readouterr().out))

    assert cores() == ["aic0", "aiv0", "aiv1"]
    assert cores(ratio="0:1") == ["aiv0"]
    assert cores(ratio=["hello=1:0", "0:1"]) == ["aic0"]
    with pytest.raises(UsageError, match="'helo', which is no kernel"):
        cores(ratio="helo=0:1")


@pytest.mark.parametrize(
    ("demangled", "name"),
    [
        ("main", "main"),
        ("gather.f83df480d17fd94dfab0.cube", "gather"),
        ("void Courier<long, 8>::Fill<int>(long, int AS1*) const", "Courier::Fill"),
        ("(anonymous namespace)::helper(std::vector<int, std::allocator<int> >&)", "helper"),
        ("k(int*)::{lambda(int)#1}::operator()(int) const", "k::<lambda>"),
        ("Matrix<float>::operator<(Matrix<float> const&)", "Matrix::operator"),
        ("unsigned long* ns::take[abi:cxx11]<int>(int)", "ns::take"),
    ],
)
def test_a_function_is_known_by_its_plain_name(demangled, name):
    assert plain_name(demangled) == name


def test_abs_and_sqrt_serve_a_kernel_and_leave_the_hosts_own_alone(cosim, tmp_path):
    top = "#include <cmath>\n#include <stdlib.h>"
    body = "assert(abs(data[0] - 3) == 3 && abs(-1.5f) == 1.5f && sqrt(data[0] + 6.25f) == 2.5);"
    body += "assert(sqrt(int64_t{8}) == 2);"
    host = "assert(sqrt(8) > 2.8 && abs(-argc) == 1); LAUNCH;"
    passes(cosim, write(tmp_path, body, host, top=top))


def test_a_complaint_leaves_out_the_standard_library_and_what_follows_from_a_guess(cosim, tmp_path):
    top = "#include <stdlib.h>\n__aicore__ void send_all(int, int);"
    with pytest.raises(UsageError) as refusal:
        run(cosim, write(tmp_path, 'send_al(1); atoi("1");', top=top))
    assert re.findall(r"error: (\w+ \w+)", str(refusal.value)) == ["use of", "no matching"]
    assert "stdlib.h" not in str(refusal.value)


def test_an_attribute_chooses_the_kind_of_core(cosim, tmp_path, capsys):
    top = """
        __attribute__((aiv)) __global__ __aicore__ void vector() { printf("vector\\n"); }
        template <int>
        __global__ [aicore] __attribute__((used, aic)) void cube() { printf("cube\\n"); }
    """
    host = "vector<<<1, nullptr, nullptr>>>(); cube<0><<<1, nullptr, nullptr>>>();"
    passes(cosim, write(tmp_path, host=f"{host} aclrtSynchronizeDevice();", top=top))
    printed = re.findall(r"\[PE 0 (ai[cv])\d+\] (\w+)", capsys.readouterr().out)
    assert printed == [("aiv", "vector"), ("aic", "cube")]
