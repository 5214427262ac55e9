"""WQEs and CQEs that the vendor's own code produced."""

import json
from pathlib import Path

_CASES = json.loads((Path(__file__).parents[2] / "vectors" / "udma_wqe.json").read_text())["cases"]
WQES = [case for case in _CASES if case["kind"] == "wqe"]
CQES = [case for case in _CASES if case["kind"] == "cqe"]


def eid_of(asked):
    return int.from_bytes(bytes.fromhex(asked.get("eid", "")), "little")
