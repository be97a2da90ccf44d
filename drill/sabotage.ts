// Ways to break a copy of the product, each with the rule by which the oracle must then fail.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Rule } from './contract.js';
import type { Focus } from './plan/plan.js';

export interface Sabotage {
  readonly name: string;
  readonly rule: Rule;
  /** The runs and the fault by which it shows. Default: plain commands with no fault. */
  readonly focus?: Focus;
  readonly file: string;
  readonly find: string | RegExp;
  readonly put: string;
}

export const SABOTAGES: readonly Sabotage[] = [
  {
    name: 'leftovers are released and not stopped',
    rule: 'survivor',
    file: 'src/run/execution.ts',
    find: /\.leftovers === 'leave'/,
    put: ".leftovers !== 'wait'",
  },
  {
    name: "the host's own children count as members",
    rule: 'bystander',
    file: 'src/os/linux/lineage/lineage.ts',
    find: /getsid\(pid\) === this\.#leaderPid/,
    put: 'getsid(pid) === process.pid',
  },
  {
    name: 'exit code 1 counts as success',
    rule: 'outcome',
    file: 'src/lifecycle/outcome.ts',
    find: 'termination.code === 0',
    put: 'termination.code <= 1',
  },
  {
    name: 'a cursor resumes one byte late',
    rule: 'output',
    file: 'src/output/log/cursor.ts',
    find: 'return place;',
    put: 'return { ...place, position: { ...place.position, stdout: place.position.stdout + 1 } };',
  },
  {
    name: 'a reaper rewrites finished runs',
    rule: 'manifest',
    file: 'src/store/run/manifest.ts',
    find: /run\.teardown !== 'pending'/,
    put: "run.teardown === 'reaped'",
  },
  {
    name: 'a busy host cancels without looking for the exit',
    rule: 'own-result',
    focus: { fault: 'busy-host' },
    file: 'src/run/execution.ts',
    find: 'this.child?.lookForExit();',
    put: '',
  },
  {
    name: 'a supervisor gives up on a result that is late',
    rule: 'lost-result',
    focus: { fault: 'frozen-disk' },
    file: 'src/recorded/supervisor/backstop.ts',
    find: 'arm(budgetMs: number): void {',
    put: 'arm(budgetMs: number): void { setTimeout(() => process.exit(4), budgetMs + MARGIN_MS).unref();',
  },
];

export function applySabotage(checkout: string, { name, file, find, put }: Sabotage): void {
  const source = readFileSync(join(checkout, file), 'utf8');
  const broken = source.replace(find, put);
  if (broken === source) throw new Error(`${file} no longer has ${find}: update "${name}" in drill/sabotage.ts`);
  writeFileSync(join(checkout, file), broken);
}
