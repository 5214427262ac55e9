<?xml version="1.0" encoding="utf-8"?>
<testsuites name="ascend-cosim" tests="1" failures="0" errors="0" time="2.048">
  <testsuite name="icarus" tests="1" failures="0" errors="0" time="2.048">
    <testcase classname="icarus.broadcast" name="broadcast/seed=0" time="2.048">
      <properties>
        <property name="replay" valu