"""What the tests of SHMEM and SYNCALL share. The first two run inside the simulated program."""

import numpy as np

from ascend_models import acl, kernel, program, shmem


def on_device(body, blocks=1, ratio=(0, 1)):
    """Run ``body()`` as a kernel, and give what the last core to end returned."""
    results = []
    kernel(ratio=ratio)(lambda: results.append(body()))[blocks]()
    acl.synchronize_stream()
    return results[-1]


def symmetric(array):
    """A line-aligned symmetric copy of each PE's own array, ready on every PE."""
    array = np.asarray(array)
    pointer = shmem.align(64, -(-array.nbytes // 64) * 64).cast(array.dtype)
    acl.write(pointer, array)
    shmem.control_barrier_all()
    return pointer


def run(cosim, main, chip="950", pes=2, **options):
    return cosim.run(program(chip=chip, pes=pes)(main), **options)


def passes(cosim, main, **options):
    """Each PE's return value, from a run with no finding at all."""
    result = run(cosim, main, **options)
    assert not result.findings, result.summary()
    return list(result.returns)


def warns(cosim, main, *texts, **options):
    """Each PE's return value, from a run whose findings are one warning for each text."""
    result = run(cosim, main, **options)
    assert result.passed, result.summary()
    assert len(result.findings) == len(texts), result.summary()
    for text, finding in zip(texts, result.findings, strict=True):
        assert text in finding.message, result.summary()
        assert "\nsource: " in finding.message
    return list(result.returns)


def fails(cosim, main, kind, text, **options):
    """A run whose only error is of this kind, and says this."""
    result = run(cosim, main, **options)
    assert [error.kind for error in result.errors] == [kind], result.summary()
    assert text in result.errors[0].message, result.summary()
    return result
