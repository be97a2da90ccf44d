import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cli, launchCli } from './cli.js';
import { LIBRARY, scratch } from './paths.js';
import { hasThreadsLeft, isAlive, parentOf, pidsMentioning, uniqueSeconds } from './processes.js';
import { until } from './until.js';

/** A scratch root, with the built CLI and library pointed at it. */
export function scratchRoot() {
  const folder = scratch();
  const root = join(folder, 'runs');
  const withRoot = (options: any = {}) => ({
    cwd: folder,
    ...options,
    env: { ...process.env, RUNHOLD_ARTIFACTS_DIR: root, ...options.env },
  });
  const runhold = (args: string[], options?) => cli(args, withRoot(options));
  const file = (id: string, name: string) => join(root, id, name);
  const manifest = (id: string) => JSON.parse(readFileSync(file(id, 'run.json'), 'utf8'));

  async function detach(args: string[], options?) {
    const { code, stdout, stderr } = await runhold(['run', '--detach', ...args], options);
    assert.equal(code, 0, stderr);
    return stdout.trim();
  }

  return {
    folder,
    root,
    runhold,
    detach,
    file,
    manifest,
    withRoot,
    launch: (args: string[], options?) => launchCli(args, withRoot(options)),
    json: async (args: string[], options?) => JSON.parse((await runhold([...args, '--json'], options)).stdout),
    open: () => require(LIBRARY).openRuns({ root }),
    edit: (id: string, fields) => writeFileSync(file(id, 'run.json'), JSON.stringify({ ...manifest(id), ...fields })),
    events: (id: string) =>
      readFileSync(file(id, 'events.live.jsonl'), 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),

    /** A detached run whose tree has a sleeper that left its session. */
    async sleeper(flags: string[] = [], prelude = '') {
      const seconds = uniqueSeconds();
      const ready = join(folder, seconds);
      const script = `${prelude}\n(setsid sleep $S &); : > ./$S; exec sleep $S`;
      const id = await detach([...flags, '--', 'sh', '-c', script], { env: { S: seconds } });
      const tree = () => pidsMentioning(`sleep\0${seconds}`);
      await until('the tree', () => existsSync(ready) && tree().length >= 2);
      return { id, tree, supervisor: manifest(id).supervisor.pid as number };
    },

    /** A sleeper that has reaped the root, as every launch does once, and so will touch no later crash. */
    async bystander(flags: string[] = []) {
      const staleMark = join(root, '.live', 'never-created');
      mkdirSync(dirname(staleMark), { recursive: true, mode: 0o700 });
      writeFileSync(staleMark, '');
      const run = await this.sleeper(flags);
      await until('its reaping', () => !existsSync(staleMark));
      return run;
    },
  };
}

export const guardianOf = (supervisor: number) =>
  pidsMentioning('runhold-guardian').filter((pid) => parentOf(pid) === supervisor);

/** As a power cut would, but for the tree: neither gets to act on the other's death. */
export async function killWithGuardian(supervisor: number) {
  process.kill(supervisor, 'SIGSTOP');
  const guardians = guardianOf(supervisor);
  assert.equal(guardians.length, 1);
  for (const pid of [...guardians, supervisor]) {
    process.kill(pid, 'SIGKILL');
    // A lock goes with the last thread, which may be after the first shows as dead.
    await until('its death', () => !isAlive(pid) && !hasThreadsLeft(pid));
  }
}

/** A command that runs until `open` is called, or for 50 s. */
export function gate() {
  const path = join(scratch(), 'gate');
  return {
    wait: `n=0; while [ ! -e ${path} ] && [ $((n+=1)) -lt 2500 ]; do sleep 0.02; done`,
    open: () => writeFileSync(path, ''),
  };
}
