<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="runhold.yaml" tests="2" failures="1" errors="0" time="0.554">
  <testsuite name="runhold.yaml" tests="2" failures="1" errors="0" skipped="0" time="0.033" timestamp="2027-01-04T10:27:36">
    <properties><property name="runhold.runId" value="stored-spread"/></properties>
    <testcase name="browse" classname="runhold" time="0.018"><system-out>step 1, attempt 1: passed
$ echo browsed
browsed
</system-out></testcase>
    <testcase name="pay" classname="runhold" time="0.015"><failure type="FAIL" message="step 1 exited with code 1">step 1, attempt 1: exited with code 1
$ echo declined; exit 1
declined
</failure></testcase>
  </testsuite>
</testsuites>
