<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="runhold.yaml" tests="1" failures="0" errors="0" time="0.031">
  <testsuite name="runhold.yaml" tests="1" failures="0" errors="0" skipped="0" time="0.007" timestamp="2027-01-04T10:27:34">
    <properties><property name="runhold.runId" value="stored-shard-1"/></properties>
    <testcase name="browse" classname="runhold" time="0.007"><system-out>step 1, attempt 1: passed
$ echo browsed
browsed
</system-out></testcase>
  </testsuite>
</testsuites>
