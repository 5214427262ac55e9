"""The builder's messages name Python's calls. A kernel in C++ is told the vendor's names."""

import re

from ..base.origin import Language, Origin

__all__ = ["worded"]

_IN_CPP = {
    "an if_": "a CCU_IF",
    "an else_": "a CCU_ELSE",
    "a while_": "a CCU_WHILE",
    "a do_while": "a CCU_DO",
    "a loop_group": "a LoopGroup",
    "an event_record": "an EventRecord",
    "a notify_record": "a NotifyRecord",
    "a write_variable_with_notify": "a WriteVariableWithNotify",
    "ccu.Array": "ccu::Array",
    "local_copy": "LocalCopy",
    "out_dtype": "outputDataType",
    "dtype": "dataType",
    "iterations": "iterNum",
    "addr_offset": "addrOffset",
    "buffer_offset": "ccuBufferOffset",
    "event_offset": "eventOffset",
    "clone_num": "cloneNum",
    "clone_loop_offset": "cloneLoopOffset",
    "max_loop_num": "maxLoopNum",
    "arg_id": "argId",
}
# A file's name, such as local_copy.cpp, is left alone.
_NAMES = re.compile(rf"\b({'|'.join(map(re.escape, _IN_CPP))})\b(?!\.\w)")


def worded(text: str, origin: Origin) -> str:
    """``text`` in the language of the code at ``origin``."""
    if origin.language is not Language.CPP:
        return text
    return _NAMES.sub(lambda name: _IN_CPP[name[0]], text)
