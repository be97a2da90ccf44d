import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { type Counts, count, type RoundResult, total } from './contract.js';
import { isolatedRound } from './isolate.js';
import { burnCpu } from './load.js';
import { FAULT_KINDS, type Focus, KINDS, type RoundPlan } from './plan/plan.js';
import { planRound } from './plan/round.js';
import { SABOTAGES, type Sabotage } from './sabotage.js';
import { buildStage } from './stage.js';

interface Flags extends Focus {
  readonly seed: string;
  readonly runs: number;
  readonly faults: number;
  readonly roundSize: number;
  readonly round?: number;
  readonly repeat: number;
  readonly jobs: number;
  readonly load: number;
  readonly sabotage?: true | string;
}

const EVIDENCE_FOLDER = 'build/drill-evidence';
const VIOLATIONS_SHOWN = 10;
const SABOTAGE_ROUND_SIZE = 40;
const interrupt = new AbortController();

const wholeNumber = (least: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
};

async function onStage<T>(sabotage: Sabotage | undefined, work: (stage: string) => Promise<T>): Promise<T> {
  const stage = mkdtempSync(join(tmpdir(), 'runhold-drill-'));
  try {
    buildStage(stage, sabotage);
    return await work(stage);
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}

function reportRound({ seed, number, focus, user, boundary, runs }: RoundPlan, result: RoundResult): void {
  const { counts, violations } = result;
  const tally = `${total(counts, 'runs')} runs, ${total(counts, 'faults')} faults, ${violations.length} violations`;
  console.log(`round ${number} (${user}, ${boundary}): ${tally}`);
  if (violations.length === 0) return;
  for (const { rule, runId = 'the round', message } of violations.slice(0, VIOLATIONS_SHOWN)) {
    console.log(`  ${rule}: ${runId}: ${message}`);
  }
  const file = join(EVIDENCE_FOLDER, `${encodeURIComponent(seed)}-${number}.json`);
  mkdirSync(EVIDENCE_FOLDER, { recursive: true });
  writeFileSync(file, JSON.stringify(result, null, 2));
  console.log(`  evidence: ${file}`);
  const narrowed = Object.entries(focus).map(([flag, value]) => (value ? ` --${flag} ${value}` : ''));
  const flags = `--seed ${seed} --round ${number} --round-size ${runs.length}${narrowed.join('')}`;
  console.log(`  replay: npm run drill -- ${flags} --repeat 5`);
}

/** Says whether every promise held. */
async function campaign(flags: Flags, stage: string): Promise<boolean> {
  const began = performance.now();
  const counts: Counts = {};
  let violations = 0;
  let rounds = 0;
  const focus = { kind: flags.kind, fault: flags.fault };
  // A narrowed campaign may never get its faults.
  const faultsWanted = flags.kind || flags.fault ? 0 : flags.faults;
  const wantsMore = (): boolean =>
    flags.round === undefined
      ? rounds * flags.roundSize < flags.runs || (total(counts, 'faults') < faultsWanted && violations === 0)
      : rounds < flags.repeat;
  async function lane(): Promise<void> {
    while (wantsMore()) {
      rounds++;
      const plan = planRound(flags.seed, flags.round ?? rounds, flags.roundSize, focus);
      const result = await isolatedRound(plan, stage, interrupt.signal);
      reportRound(plan, result);
      violations += result.violations.length;
      for (const [group, names] of Object.entries(result.counts)) {
        for (const [name, amount] of Object.entries(names)) count(counts, group, name, amount);
      }
    }
  }
  // Every lane removes its cgroup before one's failure is passed on.
  const lanes = Array.from({ length: flags.jobs }, lane);
  await Promise.allSettled(lanes);
  await Promise.all(lanes);

  for (const [group, names] of Object.entries(counts).sort()) {
    const listed = Object.entries(names).map(([name, amount]) => `${name} ${amount}`);
    console.log(`${group}: ${listed.sort().join(', ')}`);
  }
  const seconds = Math.round((performance.now() - began) / 1000);
  const tally = `${total(counts, 'runs')} runs, ${total(counts, 'faults')} faults, ${violations} violations`;
  console.log(`seed ${flags.seed}: ${tally}, in ${seconds} s`);
  return violations === 0;
}

/** Says whether the oracle caught every broken product, and by the right rule. */
async function testOracle({ seed, sabotage: wanted }: Flags): Promise<boolean> {
  const chosen = SABOTAGES.filter(({ rule }) => wanted === true || wanted === rule);
  if (chosen.length === 0) throw new Error(`no sabotage breaks the rule ${wanted}`);
  let missed = 0;
  for (const sabotage of chosen) {
    // The first round is on `lineage`. It has no fault but the one that the sabotage needs in order to show.
    const round = planRound(seed, 1, SABOTAGE_ROUND_SIZE, { kind: 'command', fault: 'none', ...sabotage.focus });
    const { violations } = await onStage(sabotage, (stage) =>
      isolatedRound({ ...round, endsAt: sabotage.rule }, stage, interrupt.signal),
    );
    const caught = violations.find(({ rule }) => rule === sabotage.rule);
    console.log(`${sabotage.name}: ${caught ? `caught (${caught.rule}: ${caught.message})` : 'NOT CAUGHT'}`);
    if (!caught) missed++;
  }
  return missed === 0;
}

async function main(): Promise<boolean> {
  const flags = new Command('npm run drill --')
    .description('Seeded faults against the installed package. See contributing/drill.md.')
    .option('--seed <text>', 'decides every choice', randomBytes(4).toString('hex'))
    .option('--runs <n>', 'at least this many runs', wholeNumber(1), 5000)
    .option('--faults <n>', 'and at least this many faults that struck', wholeNumber(0), 1000)
    .option('--round-size <n>', 'runs in a round', wholeNumber(20), 125)
    .option('--round <n>', 'replay only this round', wholeNumber(1))
    .option('--repeat <n>', 'how often to replay it', wholeNumber(1), 1)
    .option('--jobs <n>', 'rounds side by side', wholeNumber(1), 2)
    .option('--load <n>', 'threads that only burn CPU', wholeNumber(0), 1)
    .addOption(new Option('--kind <kind>', 'only runs of this kind').choices(KINDS))
    .addOption(
      new Option('--fault <fault>', 'this fault for every run that can suffer it').choices([...FAULT_KINDS, 'none']),
    )
    .option('--sabotage [rule]', 'break the product in several ways, and expect the oracle to catch each')
    .parse()
    .opts<Flags>();
  if (process.platform !== 'linux' || process.getuid?.() !== 0) throw new Error('the drill needs Linux, and root');
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interrupt.abort());
  process.umask(0o022);
  console.log(`seed ${flags.seed}`);
  if (flags.sabotage) return testOracle(flags);
  return onStage(undefined, (stage) => {
    const stopBurning = burnCpu(flags.load);
    return campaign(flags, stage).finally(stopBurning);
  });
}

main().then(
  (held) => process.exit(held ? 0 : 1),
  (error: Error) => {
    console.error(`drill: ${error.message}`);
    process.exit(2);
  },
);
