// One round, as the only child of its namespace's init. It reads its order from stdin and prints its result.
import { readFileSync } from 'node:fs';
import type { RoundOrder, RoundResult } from '../contract.js';
import { harmTo } from '../oracle/bystanders.js';
import { cgroupsIn, descriptorLeaks, strays, zombiesOf } from '../oracle/leaks.js';
import { judgeOutcome } from '../oracle/outcome.js';
import { describe, everyProcess } from '../oracle/processes.js';
import { noteOwnEndings } from '../oracle/result.js';
import { isRecorded, type RunPlan } from '../plan/plan.js';
import { Agent } from './agent.js';
import { doChore } from './chores.js';
import { inject } from './faults/inject.js';
import { runInCli, runInLibrary } from './foreground.js';
import { Job } from './job.js';
import { until, within } from './patience.js';
import { runRecorded } from './recorded.js';
import { Round } from './round.js';

const SIDE_BY_SIDE = 8;
const LOOK_EVERY_MS = 25;
/** Before a fixture would end by itself, which would hide that nothing had ended it. */
const RUN_LIMIT_MS = 45_000;

async function drive(job: Job): Promise<void> {
  const { way, fault } = job.plan;
  if (fault?.from === 'before') await until(() => job.isFaultSpent);
  if (job.plan.kind === 'remote') await job.round.sshd?.listening;
  const watching = setInterval(() => noteOwnEndings(job.trial), LOOK_EVERY_MS);
  await (isRecorded(way) ? runRecorded : way === 'cli' ? runInCli : runInLibrary)(job);
  clearInterval(watching);
  job.isOver = true;
}

async function carryOut(round: Round, plan: RunPlan): Promise<void> {
  const job = new Job(round, plan);
  round.jobs.push(job);
  if (isRecorded(plan.way) && job.disk.full.isOn) job.trial.harm('disk-full');
  if (await within(RUN_LIMIT_MS, Promise.all([inject(job), drive(job), doChore(job)]))) return;
  job.trial.violate('hang', `it was not over in ${RUN_LIMIT_MS / 1000} s`);
  job.trial.note(everyProcess().map(describe).join('\n'));
  job.isOver = true;
}

/** What is still so once the round has had time to come to rest. */
async function lasting(look: () => string[]): Promise<string[]> {
  return (await until(() => look().length === 0)) ? [] : look();
}

async function judgeWhatIsLeft(round: Round): Promise<void> {
  const hosts = [...round.agents, ...round.servers.values()].filter((host) => host.isUp);
  for (const host of hosts) {
    const pid = host.process?.pid ?? 0;
    const atBirth = host instanceof Agent ? await host.atBirth : undefined;
    const leaks = await lasting(() => [
      ...zombiesOf(pid, host.terminatedThreads),
      ...(atBirth ? descriptorLeaks(pid, atBirth, round.arena.folder) : []),
    ]);
    for (const leak of leaks) round.violate('leak', leak);
  }
  round.isClosing = true;
  for (const { child } of hosts) {
    if (child.connected) child.disconnect();
    child.stdin?.end();
  }
  round.sshd?.stop();
  for (const stray of await lasting(strays)) round.violate('survivor', stray);
  for (const cgroup of cgroupsIn(round.order.cgroup)) round.violate('leak', cgroup);
  for (const bystander of round.bystanders) {
    round.count('checked', 'bystanders');
    const harm = harmTo(bystander);
    if (harm) round.violate('bystander', `bystander ${bystander.pid} ${harm}`);
  }
}

function evidenceOf({ plan, trial, manifest }: Job): object {
  const { history, journal, accounts } = trial;
  const files = ['run.json', 'events.live.jsonl', 'local/console.log'].map((name) => [name, manifest.read(name)]);
  return { plan, history, journal: journal.lines(), lastAccount: accounts.at(-1), ...Object.fromEntries(files) };
}

async function play(round: Round): Promise<RoundResult> {
  const { user, boundary, runs, endsAt } = round.order.plan;
  round.startBystander();
  const queue = runs.values();
  async function lane(): Promise<void> {
    for (const plan of queue) await carryOut(round, plan);
  }
  const isProven = (): boolean => round.jobs.some(({ trial }) => trial.violations.some(({ rule }) => rule === endsAt));
  const playing = Promise.all(Array.from({ length: SIDE_BY_SIDE }, lane)).then(() => judgeWhatIsLeft(round));
  await (endsAt ? Promise.race([playing, until(isProven, undefined, Number.POSITIVE_INFINITY)]) : playing);

  for (const { plan, trial, manifest } of round.jobs) {
    manifest.look();
    judgeOutcome(trial);
    const last = trial.accounts.at(-1)?.account;
    round.count('runs', `${user}/${plan.way === 'mcp' ? 'cgroup' : boundary}`);
    round.count('ways', plan.way);
    round.count('kinds', plan.kind);
    round.count('outcomes', last ? (last.outcome ?? 'abandoned') : 'no record');
  }
  const faulty = round.jobs.filter(({ trial }) => trial.violations.length > 0);
  return {
    counts: round.counts,
    violations: [...faulty.flatMap(({ trial }) => trial.violations), ...round.violations],
    evidence: Object.fromEntries(faulty.map((job) => [job.plan.id, evidenceOf(job)])),
  };
}

// Init ends with this process, and the kernel then kills whatever is left in the namespace.
void play(new Round(JSON.parse(readFileSync(0, 'utf8')) as RoundOrder)).then((result) =>
  process.stdout.write(JSON.stringify(result), () => process.exit(0)),
);
