"""Solve the conda-forge environments again and rewrite their lock files. Run by `make lock`."""

import asyncio

import rattler

from ascend_cosim.toolchain.locked import LOCKS

CHANNEL = "https://conda.anaconda.org/conda-forge/"
ENVIRONMENTS = {
    # Verilator brings its own C++ compiler and make. Its makefile needs xargs, and FST output
    # lz4 and zlib. This Python has a shared libpython, and stands in for one that has none.
    "simulators": ["verilator=5.052", "iverilog", "findutils", "lz4-c", "zlib", "python=3.12"],
    # Later releases of gdk-pixbuf cannot load GTKWave's XPM icons.
    "gtkwave": ["gtkwave", "gdk-pixbuf<2.44"],
    # The C++ front end reads clang's IR as text, which is no stable interface: test a new major
    # version before pinning it. The rest is the standard library, the linker and addr2line.
    "clang": [
        "clang-23",
        "binutils_impl_linux-64",
        "libgcc-devel_linux-64",
        "libstdcxx-devel_linux-64",
        "sysroot_linux-64=2.28",
    ],
    "gdb": ["gdb"],
    "googletest": ["gtest", "gmock"],
}
# The oldest system that the locked packages must run on.
SYSTEM = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}


async def lock(name: str, specs: list[str]) -> None:
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(package), rattler.Version(version), rattler.BuildString("0")
        )
        for package, version in SYSTEM.items()
    ]
    records = await rattler.solve(
        [CHANNEL], specs, platforms=["linux-64", "noarch"], virtual_packages=system
    )
    platform = rattler.LockPlatform("linux-64")
    lock_file = rattler.LockFile([platform])
    lock_file.set_channels("default", [rattler.LockChannel(CHANNEL)])
    for record in records:
        lock_file.add_conda_package("default", platform, record)
    lock_file.to_path(LOCKS / f"{name}.lock")


if __name__ == "__main__":
    for name, specs in ENVIRONMENTS.items():
        asyncio.run(lock(name, specs))
