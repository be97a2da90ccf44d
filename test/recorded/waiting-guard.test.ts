// The channel to a waiting supervisor stays open in a host that changes its user, so the supervisor checks who sends.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { launch } from '../support/cli.js';
import { REPO } from '../support/paths.js';
import { TUNED_ONLY } from '../support/system.js';
import { IS_ROOT } from '../support/users.js';

/** A launcher that makes no check of its own. Its message has a wrong version, so a supervisor runs nothing. */
const launcher = (change: string) => `
  const { ask, MessageUnread, spawnSupervisor } = require('./build/src/os/linux/detach/channel.js');
  const { sendFiles } = require('./build/src/os/linux/detach/passing.js');
  const args = [${JSON.stringify(join(REPO, 'dist/supervisor.js'))}, '(waiting)'.padEnd(64)];
  const spawned = spawnSupervisor({ runtime: process.execPath, args, env: {} });
  const files = ['/dev/null', '/dev/null', '/'].map((path) => fs.openSync(path));
  ${change};
  sendFiles(spawned.channel, files);
  ask(spawned, { message: '{"version":"none"}', signal: new AbortController().signal }).then(
    () => console.log('read'),
    (error) => console.log(error instanceof MessageUnread ? 'unread' : error),
  );`;

for (const [change, expected] of [
  ['process.getuid()', 'read'],
  ['process.setuid(65534)', 'unread'],
  ['process.setgid(65534)', 'unread'],
]) {
  const skip = TUNED_ONLY.skip || (!IS_ROOT && 'it needs root');
  test(`after ${change}, a waiting supervisor leaves its host's message ${expected}`, { skip }, async () => {
    const { stdout, stderr } = await launch(process.execPath, ['-e', launcher(change)], { cwd: REPO }).done;
    assert.deepEqual([stdout, stderr], [`${expected}\n`, '']);
  });
}
