"""The pair of calls with which the libraries put one pipe behind another."""

from .. import cce
from ..aicore.pipes import Pipe


def order_pipes(first: Pipe, then: Pipe, event_id: int = 0) -> None:
    cce.set_flag(first, then, event_id)
    cce.wait_flag(first, then, event_id)
