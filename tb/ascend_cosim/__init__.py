"""Run Ascend communication kernels against RTL under Verilator or Icarus."""
