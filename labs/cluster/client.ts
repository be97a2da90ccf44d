// runhold on the laptop, in a git repository there.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { until } from '../../test/support/until.js';
import { must } from '../support/fetch.js';
import type { Network } from './network.js';

export type Client = ReturnType<typeof clientOf>;

export function clientOf({ laptop }: Network) {
  const project = laptop.path('srv/project');
  mkdirSync(project);
  must('git', ['init', '--quiet', project]);
  laptop.env.RUNHOLD_ARTIFACTS_DIR = '/srv/runs';
  const start = (args: string[], options?) => laptop.start(['runhold', ...args], { cwd: '/srv/project', ...options });
  const runhold = (args: string[], options?) => start(args, options).done;
  const read = (path: string): string => (existsSync(path) ? readFileSync(path, 'utf8') : '');
  const manifest = (id: string) => JSON.parse(read(laptop.path(`srv/runs/${id}/run.json`)) || '{}');
  function logged(id: string): string {
    const logs = laptop.path(`srv/runs/${id}/local/logs`);
    const files = existsSync(logs) ? readdirSync(logs).filter((name) => /^stdout.*log$/.test(name)) : [];
    return files.map((name) => read(join(logs, name))).join('');
  }

  return {
    start,
    runhold,
    manifest,
    status: async (id: string) => JSON.parse((await runhold(['status', id, '--json'])).stdout),
    read: (name: string) => read(join(project, name)),

    write(name: string, content: string): void {
      mkdirSync(dirname(join(project, name)), { recursive: true });
      writeFileSync(join(project, name), content);
    },

    /** Resolves with its stdout. */
    async exits(expected: number, args: string[], options?): Promise<string> {
      const { code, stdout, stderr } = await runhold(args, options);
      assert.equal(code, expected, stdout + stderr);
      return stdout;
    },

    untilLogged: (id: string, text: string) => until(text, () => logged(id).includes(text), 120_000),
    untilUnreachable: (id: string) => until('the loss of contact', () => manifest(id).remote.unreachableSince, 120_000),
    killSupervisor: (id: string) => laptop.sh(`kill -KILL ${manifest(id).supervisor.pid}`),
  };
}
