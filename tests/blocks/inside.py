"""Shows a formal harness the state inside a block."""

from amaranth import Fragment


def look_inside(m, stage, **depths):
    """Add ``stage`` to ``m``. Returns its signals, and the rows of the named tables, by name.

    An induction has to tie this hidden state to the state that the harness keeps.
    """
    body, inside = stage.elaborate(None), {}
    for table, depth in depths.items():
        ports = [body.submodules[table].read_port(domain="comb") for _ in range(depth)]
        m.d.comb += [port.addr.eq(row) for row, port in enumerate(ports)]
        inside[table] = [port.data for port in ports]
    m.submodules.stage = fragment = Fragment.get(body, None)
    for statements in fragment.statements.values():
        inside = {signal.name: signal for signal in statements._lhs_signals()} | inside
    return inside
