"""A register map as a C header, as JSON and as a table."""

import json
from collections.abc import Iterator
from textwrap import wrap

from ascend_hdl.formats.registers import BUSY, FULL, LOST, RegisterMap

__all__ = ["c_header", "register_json", "register_rows"]


def c_header(module: str, registers: RegisterMap) -> str:
    stem = module.upper()
    lines = [
        f"/* The registers of {module}_axil, as byte offsets. {module}.md says how to use them.",
        " * A field of more than 32 bits goes on in the next registers, lowest bits first. */",
        f"#ifndef {stem}_H",
        f"#define {stem}_H",
        "",
        f"#define {stem}_BUSY {BUSY:#05x}u",
        f"#define {stem}_STATUS_FULL {1 << FULL:#x}u",
        f"#define {stem}_STATUS_LOST {1 << LOST:#x}u",
    ]
    for block in registers.blocks:
        port = f"{stem}_{block.name.upper()}"
        lines += ["", "/* " + "\n * ".join(wrap(block.port.about, 94)) + " */"]
        lines.append(f"#define {port}_PORT_STATUS {block.status:#05x}u")
        lines.append(f"#define {port}_{block.strobe_name.upper()} {block.strobe:#05x}u")
        for field in block.fields:
            name = f"{port}_{field.name.upper()}"
            lines += [f"#define {name} {field.address:#05x}u", f"#define {name}_BITS {field.bits}"]
            lines += [f"#define {name}_{key} {value:#x}u" for key, value in field.values.items()]
    return "\n".join([*lines, "", "#endif", ""])


def register_json(registers: RegisterMap) -> str:
    ports = {
        block.name: {
            "port_status": block.status,
            block.strobe_name: block.strobe,
            "fields": {
                field.name: {"address": field.address, "bits": field.bits, "values": field.values}
                for field in block.fields
            },
        }
        for block in registers.blocks
    }
    return json.dumps({"busy": BUSY, "ports": ports}, indent=1) + "\n"


def register_rows(registers: RegisterMap) -> Iterator[tuple[str, ...]]:
    """The address, name, access, bits and values of each."""
    yield f"{BUSY:#05x}", "`busy`", "read", "1", ""
    for block in registers.blocks:
        access = "read, write" if block.is_command else "read"
        status = (
            ("read", "1", f"bit {FULL} FULL")
            if block.is_command
            else ("read, write 1 to clear LOST", "2", f"bit {FULL} FULL, bit {LOST} LOST")
        )
        yield f"{block.status:#05x}", f"`{block.name}_port_status`", *status
        yield f"{block.strobe:#05x}", f"`{block.name}_{block.strobe_name}`", "write", "", ""
        for field in block.fields:
            values = ", ".join(f"{value} {name}" for name, value in field.values.items())
            name = f"`{block.name}_{field.name}`"
            yield f"{field.address:#05x}", name, access, str(field.bits), values
