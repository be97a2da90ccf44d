import type { Rule, Violation } from '../contract.js';
import type { RunPlan } from '../plan/plan.js';
import type { Journal } from './journal.js';

/** What the drill did to a run. Each excuses a few results and no others. */
export type Harm =
  | 'launcher-killed'
  | 'owner-killed'
  | 'guardian-killed'
  | 'starved'
  | 'disk-full'
  | 'root-deleted'
  | 'wedged'
  | 'out-of-contact';

type Listed = readonly { readonly pid: number }[];

/** The fields of a report, a manifest or a status that the oracle reads. */
export interface Account {
  readonly state?: string;
  readonly outcome: string | null;
  readonly cause?: string | null;
  readonly verdict?: string | null;
  readonly exitCode: number | null;
  readonly termination: { kind: string; code?: number; signal?: string } | null;
  readonly stopReason?: string | null;
  readonly teardown?: string;
  readonly tree?: { empty: boolean; boundary: string | null; spared: Listed; stopped: Listed } | null;
  readonly stages?: readonly { termination: { kind: string } }[];
  readonly jobs?: Readonly<Record<string, number>>;
  readonly files?: readonly string[];
  readonly unwritten?: readonly string[];
}

/** One run: what was done to it, what really happened, and what the product says. */
export class Trial {
  readonly began = performance.now();
  readonly harms = new Set<Harm>();
  /** The causes of cancellation that it was given a reason for. */
  readonly asked = new Set<string>();
  readonly accounts: { readonly source: string; readonly afterMs: number; readonly account: Account }[] = [];
  /** The answer to each launch of its id. */
  readonly launches: string[] = [];
  readonly violations: Violation[] = [];
  readonly history: string[] = [];
  /** The product has promised that the outcome will be `cancelled`. */
  mustBeCancelled = false;
  /** Its owner was sent a signal, which cancels a run whose command may have got it too. */
  wasSignalled = false;
  /** The parts that were seen to have ended for good before anything could stop them. The run's own command is ''. */
  readonly endedByThemselves = new Set<string>();
  /** It is a batch that is over, and what it left is being run. Those jobs share its journal. */
  isResuming = false;
  /** How long the journal was when the tree was first said to be gone. */
  private linesWhenGone: number | undefined;

  constructor(
    readonly plan: RunPlan,
    readonly journal: Journal,
  ) {}

  get ageMs(): number {
    return performance.now() - this.began;
  }

  /** Whether it was asked to stop, or its deadline may have passed. The product's clock starts later than this one. */
  get mayBeStopped(): boolean {
    return this.asked.size > 0 || this.ageMs >= this.plan.timeoutMs;
  }

  note(event: string): void {
    this.history.push(`${Math.round(this.ageMs)} ms: ${event}`);
  }

  harm(harm: Harm): void {
    if (!this.harms.has(harm)) this.note(harm);
    this.harms.add(harm);
  }

  suffered(...harms: Harm[]): boolean {
    return harms.some((harm) => this.harms.has(harm));
  }

  violate(rule: Rule, message: string): void {
    if (this.violations.some((known) => known.message === message)) return;
    this.note(`VIOLATION: ${message}`);
    this.violations.push({ rule, message, runId: this.plan.id });
  }

  /** Takes the product's word on how the run ended. */
  hear(source: string, account: Account): void {
    this.note(`${source}: ${account.state ?? ''} ${account.outcome} ${account.teardown ?? ''}`);
    this.accounts.push({ source, afterMs: this.ageMs, account });
    const isGone = account.teardown === undefined ? account.tree?.empty : account.teardown !== 'pending';
    if (isGone) this.expectGone(`${source} says that the tree is gone`);
  }

  /** With no patience: the claim was made already. */
  expectGone(claim: string): void {
    if (this.isResuming) return;
    const survivors = this.journal.survivors();
    if (survivors.length > 0) this.violate('survivor', `${claim}, yet there is ${survivors.join('; ')}`);
    this.linesWhenGone ??= this.journal.lines().length;
  }

  /** What the command said after it was held to be gone. */
  lateLines(): string[] {
    return this.journal.lines().slice(this.linesWhenGone ?? Number.POSITIVE_INFINITY);
  }
}
