<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="runhold.yaml" tests="1" failures="0" errors="0" time="0.022">
  <testsuite name="runhold.yaml" tests="1" failures="0" errors="0" skipped="0" time="0.006" timestamp="2027-01-03T02:37:34">
    <properties><property name="runhold.runId" value="stored-shard-1"/></properties>
    <testcase name="browse" classname="runhold" time="0.006"><system-out>step 1, attempt 1: passed
$ echo browsed
browsed
</system-out></testcase>
  </testsuite>
</testsuites>
