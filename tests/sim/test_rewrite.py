from ascend_cosim.sim.rewrite import prune, repair, streamline

HELD_REGISTER = r"""module m(clk);
  reg [7:0] \$4 ;
  always @(posedge clk)
    q <= \$4 ;
  always_comb begin
    \$4  = q;
    if (load) begin
      \$4 [3:0] = d;
    end
  end
endmodule
"""


def test_next_state_logic_moves_into_the_clocked_process():
    assert streamline(HELD_REGISTER).splitlines() == [
        "module m(clk);",
        "  always @(posedge clk) begin",
        "    if (load) begin",
        "      q[3:0] <= d;",
        "    end",
        "  end",
        "endmodule",
    ]


def test_a_next_value_that_something_else_reads_stays():
    shared = HELD_REGISTER.replace("endmodule", "  assign peek = \\$4 ;\nendmodule")
    assert streamline(shared) == shared


def test_a_failed_assertion_stops_icarus():
    assert repair("    assert (ok);") == "    assert (ok) else $fatal(1);"
    with_message = '    if (!ok)\n      $write("why");\n    assert (ok);'
    assert repair(with_message) == '    assert (ok) else $fatal(1, "why");'


def test_a_zeroed_ram_is_initialised_by_one_loop():
    rows = "".join(f"    ram[{row}] = 8'h00;\n" for row in range(3))
    loop = "  initial for (int i = 0; i <= 2; i++) ram [i] = 0;\n"
    assert repair(f"  initial begin\n{rows}  end\n") == loop


def test_only_wires_that_lead_nowhere_are_pruned():
    kept = ["module m(o);", "  output o;", "  wire b;", "  assign b = i;", "  assign o = b;"]
    unread = [r"  wire [1:0] \a.b ;", "  wire a;", "  assign a = i;", r"  assign \a.b  = a;"]
    assert prune("\n".join([*kept, *unread, "endmodule\n"])).splitlines() == [*kept, "endmodule"]
