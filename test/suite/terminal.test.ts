import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pidsMentioning, uniqueSeconds } from '../support/processes.js';
import { scenario } from '../support/suites.js';
import { HAS_TMUX, openTerminal } from '../support/terminal.js';

test('a terminal shows what is under way, and after Ctrl-C only the results', { skip: !HAS_TMUX }, async (t) => {
  const terminal = await openTerminal(t);
  const seconds = uniqueSeconds();
  const scenarios = [scenario('quick', 'true'), scenario('slow', `sleep ${seconds}`)];
  writeFileSync(
    join(terminal.folder, 'a.runhold.json'),
    JSON.stringify({ services: { s: { command: `sleep ${seconds}` } }, scenarios }),
  );
  terminal.enter('runhold suite .');
  await terminal.shows(/PASS quick.*\nSTART slow\n.* \[1\/2\] slow/);
  terminal.press('C-c');
  await terminal.shows(/INCONCLUSIVE: 1 passed, 1 inconclusive; the run was cancelled.*prompt>/s);
  assert.doesNotMatch(terminal.screen(), /\[1\/2\]|stopping/);
  assert.deepEqual(pidsMentioning(seconds), []);
});

test('the command of with can read the terminal', { skip: !HAS_TMUX }, async (t) => {
  const terminal = await openTerminal(t);
  terminal.enter(
    `runhold with 'sleep 50' -- sh -c 'test -t 1 && printf "name? " && read a && echo "hello $a"'; echo "code $?"`,
  );
  await terminal.shows(/^name\?/m);
  terminal.enter('tea');
  await terminal.shows(/hello tea\ncode 0/);
});
