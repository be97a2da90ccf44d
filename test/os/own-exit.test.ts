import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { launch } from '../support/cli.js';
import { CLI } from '../support/paths.js';
import { endProcesses, pidsMentioning } from '../support/processes.js';
import { scratchRoot } from '../support/recorded.js';
import { until } from '../support/until.js';

describe("runhold's programs exit, though one of Node's threads never returns", { concurrency: true }, () => {
  const at = scratchRoot();
  const [never, preload, runtime] = ['never', 'stuck.cjs', 'node'].map((name) => join(at.folder, name));
  execFileSync('mkfifo', [never]);
  writeFileSync(
    preload,
    `process.execPath = ${JSON.stringify(runtime)};
    setTimeout(() => process.kill(process.pid, 'SIGKILL'), 50_000).unref();
    if (/supervisor\\.js$/.test(process.argv[1]) || process.argv.includes('mcp') || process.argv.includes('--pty')) {
      require('node:fs').open(${JSON.stringify(never)}, () => {});
    }`,
  );
  writeFileSync(runtime, `#!/bin/sh\nexec "${process.execPath}" --require "${preload}" "$@"\n`, { mode: 0o755 });
  const env = { ...process.env, RUNHOLD_ARTIFACTS_DIR: at.root };
  const stuckCli = (...args: string[]) => launch(runtime, [CLI, ...args], { cwd: at.folder, env }).done;
  after(() => endProcesses(pidsMentioning(preload)));

  test('a supervisor', async () => {
    const { code } = await stuckCli('run', '--detach', '--run-id', 'stuck-pool', '--', 'true');
    assert.equal(code, 0);
    await until('its result', () => at.manifest('stuck-pool').outcome === 'succeeded');
    await until("its supervisor's end", () => pidsMentioning(preload).length === 0);
  });

  test('a foreground run that has read stdin', async () => {
    assert.equal((await stuckCli('run', '--pty', '--', 'sh', '-c', 'exit 7')).code, 7);
  });

  test('the MCP server', async () => {
    assert.equal((await stuckCli('mcp')).code, 0);
  });
});

describe('the pipes that runhold has read and written are left blocking', { concurrency: true }, () => {
  const at = scratchRoot();
  const isBlocking = 'import os; print(os.get_blocking(0), os.get_blocking(1))';
  for (const words of ['run --pty -- true', 'run --shutdown-on-stdin-eof -- true', 'each -- true', 'mcp']) {
    test(words, async () => {
      const script = `: | { "$0" "$1" ${words}; python3 -c '${isBlocking}'; } | cat`;
      const env = { ...process.env, RUNHOLD_ARTIFACTS_DIR: at.root };
      const { stdout, stderr } = await launch('sh', ['-c', script, process.execPath, CLI], { cwd: at.folder, env })
        .done;
      assert.equal(stdout, 'True True\n');
      assert.doesNotMatch(stderr, /unknown option/);
    });
  }
});
