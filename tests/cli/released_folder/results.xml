<?xml version='1.0' encoding='utf-8'?>
<testsuites name="cocotb tests"><testsuite name="ascend_cosim.runs.cocotb_tests" errors="0" failures=