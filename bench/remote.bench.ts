// A run over the real ssh and sshd, on this machine.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HAS_SSHD, privateSshd } from '../test/support/sshd.js';
import { CLI, REPO, record, round, sideBySide, sized, timed } from './support/measure.js';

async function measure(folder: string) {
  const env = { ...process.env, PATH: privateSshd(folder), RUNHOLD_ARTIFACTS_DIR: join(folder, 'runs') };
  const cwd = join(folder, 'project');
  const exec = (file: string, ...args: string[]) => execFileSync(file, args, { cwd, env, stdio: 'ignore' });
  mkdirSync(cwd);
  exec('git', 'init');
  cpSync(join(REPO, 'src'), join(cwd, 'src'), { recursive: true });
  const run = () => exec(process.execPath, CLI, 'run', '--on', 'ssh://builder', '--', 'true');
  for (let use = 0; use < sized(4, 1); use++) run();
  const { ours, ssh, node } = await sideBySide(sized(11, 1), {
    ours: timed(run),
    ssh: timed(() => exec('ssh', 'builder', 'true')),
    node: timed(() => exec(process.execPath, '-e', '0')),
  });
  record({
    measure: '`run --on ssh://... -- true` on a used host, beyond `ssh host true`',
    figures: `${round(ours)} ms; ssh ${round(ssh)} ms; node ${round(node)} ms`,
    value: (ours - ssh) / node,
    unit: 'Node starts',
    atMost: 8,
  });
}

if (HAS_SSHD) {
  const folder = mkdtempSync(join(tmpdir(), 'runhold-bench-'));
  void measure(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
} else console.log('skipped: it needs sshd');
