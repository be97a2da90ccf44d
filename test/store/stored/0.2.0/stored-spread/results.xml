<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="runhold.yaml" tests="2" failures="1" errors="0" time="0.340">
  <testsuite name="runhold.yaml" tests="2" failures="1" errors="0" skipped="0" time="0.011" timestamp="2027-01-03T02:37:35">
    <properties><property name="runhold.runId" value="stored-spread"/></properties>
    <testcase name="browse" classname="runhold" time="0.004"><system-out>step 1, attempt 1: passed
$ echo browsed
browsed
</system-out></testcase>
    <testcase name="pay" classname="runhold" time="0.007"><failure type="FAIL" message="step 1 exited with code 1">step 1, attempt 1: exited with code 1
$ echo declined; exit 1
declined
</failure></testcase>
  </testsuite>
</testsuites>
