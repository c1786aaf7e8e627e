<?xml version="1.0" encoding="utf-8"?>
<testsuites name="app" tests="2" failures="0" errors="0" skipped="0" time="0.652">
  <testsuite name="rpi4-debian12" tests="2" failures="0" errors="0" skipped="0" time="0.652">
    <testcase classname="rpi4-debian12" name="crossarm build" />
    <testcase classname="rpi4-debian12" name="runs" />
  </testsuite>
</testsuites>
