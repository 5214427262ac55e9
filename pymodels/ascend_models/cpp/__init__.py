"""C++ kernels for a Python host. docs/cpp.md is the manual.

The rest of this package is what stands behind C++ programs too: ``include/`` has our headers, and
``calls`` carries their calls to the same ``acl``, ``cce``, ``shmem`` and ``pto`` that Python uses.
"""

from .kernels import Kernels, load

__all__ = ["Kernels", "load"]
