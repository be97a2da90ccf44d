import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratch } from '../support/paths.js';
import { remoteRig } from '../support/remote.js';
import { HAS_SSHD, privateSshd } from '../support/sshd.js';

test('a run goes through the real ssh and sshd', { skip: !HAS_SSHD && 'needs sshd' }, async () => {
  const [rig, folder] = [remoteRig(), scratch()];
  rig.write('sent', 'there and back');
  const args = ['--on', 'ssh://builder:2222', '--fetch', 'copy', '--shell', '--', 'cp sent copy; exit 255'];
  const { code, stderr } = await rig.runhold(['run', ...args], { env: { PATH: privateSshd(folder) } });
  assert.equal(code, 255, stderr);
  assert.deepEqual([rig.read('copy'), readdirSync(join(folder, 'host/loans'))], ['there and back', []]);
});

test('a command whose supervisor there dies at its launch is not called not started', async () => {
  const rig = remoteRig();
  const id = await rig.detach(['--shell', '--', 'kill -KILL $PPID']);
  assert.equal((await rig.runhold(['wait', id])).code, 4);
  assert.equal(rig.manifest(id).stopReason, 'host-lost');
});
