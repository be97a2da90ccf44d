<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="runhold.yaml" tests="1" failures="1" errors="0" time="0.179">
  <testsuite name="runhold.yaml" tests="1" failures="1" errors="0" skipped="0" time="0.006" timestamp="2027-01-04T10:27:34">
    <properties><property name="runhold.runId" value="stored-shard-2"/></properties>
    <testcase name="pay" classname="runhold" time="0.006"><failure type="FAIL" message="step 1 exited with code 1">step 1, attempt 1: exited with code 1
$ echo declined; exit 1
declined
</failure></testcase>
  </testsuite>
</testsuites>
