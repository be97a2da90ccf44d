import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { launch } from '../../support/cli.js';
import { scratchWorkspace } from '../../support/mcp.js';
import { pidsMentioning, uniqueSeconds } from '../../support/processes.js';
import { until } from '../../support/until.js';
import { CLI, inEach } from './support.js';

const supervisorOf = (folder: string, id: string) =>
  JSON.parse(readFileSync(join(folder, 'runs', id, 'run.json'), 'utf8')).supervisor.pid;

inEach('the CLI passes on streams, descriptors, signals and the exit code', async ({ cli, start, runtime, env }) => {
  for (const flags of [[], ['--record']]) {
    const { code, stdout } = await cli(['run', ...flags, '--', 'sh', '-c', 'cat; exit 3'], { input: 'in' });
    assert.deepEqual([code, stdout], [3, 'in']);
  }
  const substituted = ['-c', '"$@" run -- cat <(echo passed)', 'bash', ...runtime, CLI];
  assert.equal((await launch('bash', substituted, { env: { ...process.env, ...env } }).done).stdout, 'passed\n');
  const S = uniqueSeconds();
  const { child, seen, done } = start([CLI, 'run', '--', 'sh', '-c', '(setsid sleep $S &); echo up; sleep $S'], {
    env: { S },
  });
  await until('the command', () => seen.stdout !== '');
  child.kill('SIGTERM');
  assert.deepEqual([(await done).signal, pidsMentioning(S)], ['SIGTERM', []]);
});

inEach('a detached run outlives an enclosing one, takes input, and keeps its result', async (host) => {
  const { says, cli, runtime, folder } = host;
  const command = ['sh', '-c', 'test -t 0 && read word && echo "got $word$BUN_BE_BUN"; exit 4'];
  const id = await says(['run', '--', ...runtime, CLI, 'run', '--detach', '--pty', '--', ...command]);
  assert.match(readFileSync(`/proc/${supervisorOf(folder, id)}/comm`, 'utf8'), new RegExp(`${host.name}|runhold`));
  await says(['send', id, 'it', '--enter']);
  assert.equal((await cli(['wait', id])).code, 4);
  assert.match(await says(['logs', id]), /got it$/);
});

inEach("a detached run's tree goes when it is cancelled, or its supervisor is killed", async ({ says, folder }) => {
  for (const end of [(id) => says(['cancel', id]), (id) => process.kill(supervisorOf(folder, id), 'SIGKILL')]) {
    const S = uniqueSeconds();
    const id = await says(['run', '--detach', '--', 'sh', '-c', '(setsid sleep $S &); exec sleep $S'], { env: { S } });
    await until('the tree', () => pidsMentioning(`sleep\0${S}`).length === 2);
    await end(id);
    await until('the tree to end', () => pidsMentioning(S).length === 0);
  }
});

inEach("a project's configuration is not loaded into runhold's own programs", async ({ passes }) => {
  await passes(`
    fs.writeFileSync('bunfig.toml', 'preload = ["./missing.js"]');
    fs.writeFileSync('deno.json', '{ broken');
    const runs = await runhold.openRuns();
    const { id } = await runs.start('echo', ['recorded']);
    assert.equal((await runs.wait(id)).exitCode, 0);`);
});

inEach('a suite starts a service, and judges a scenario', async ({ cli, folder }) => {
  const S = uniqueSeconds();
  const file = {
    services: { one: { command: `echo up; exec sleep ${S}`, ready: { output: 'up' } } },
    scenarios: [{ name: 'passes', steps: [{ run: 'true' }] }],
  };
  writeFileSync(join(folder, 'a.runhold.json'), JSON.stringify(file));
  const { code, stdout, stderr } = await cli(['suite', '.']);
  assert.deepEqual([code, pidsMentioning(S)], [0, []], stdout + stderr);
});

inEach('the MCP server runs and cancels', async ({ runtime, env, folder }, t) => {
  const server = await scratchWorkspace(t).serve({
    program: [...runtime, CLI],
    cwd: folder,
    env: { RUNHOLD_PORTABLE: env.RUNHOLD_PORTABLE },
  });
  assert.match((await server.call('run', { command: 'echo $((6 * 7))' })).text, /42/);
  const { runId, tree } = await server.sleeper();
  await server.call('cancel_run', { runId });
  await until('the tree to end', () => tree().length === 0);
  assert.deepEqual([server.seen.faults, server.seen.stderr], [[], '']);
});

inEach("a host's later runs go to a waiting supervisor, on the tuned path alone", async ({ passes, isPortable }) => {
  await passes(`
    const runs = await runhold.openRuns();
    const pids = () => fs.readdirSync('/proc').filter(Number);
    const isWaiting = (pid) => {
      try {
        const isOurs = fs.readFileSync('/proc/' + pid + '/environ', 'utf8').includes(process.env.RUNHOLD_ARTIFACTS_DIR);
        return isOurs && fs.readFileSync('/proc/' + pid + '/cmdline', 'utf8').includes('(waiting)');
      } catch {
        return false;
      }
    };
    await (await runs.start('true')).wait();
    for (let round = 0; round < 2; round++) {
      let waiting;
      for (let look = 0; look < ${isPortable ? 15 : 1500} && !(waiting = pids().find(isWaiting)); look++) await sleep(20);
      assert.equal(waiting === undefined, ${isPortable});
      // The second one has the time to warm up.
      await sleep(round * 500);
      const run = await runs.start('sh', ['-c', 'pwd -P; exit 3']);
      const { exitCode, supervisor } = await run.wait();
      assert.deepEqual([exitCode, (await run.logs()).text], [3, process.cwd() + '\\n']);
      assert.equal(String(supervisor.pid) === waiting, ${!isPortable});
    }`);
});
