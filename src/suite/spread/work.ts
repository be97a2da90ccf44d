// A suite on other machines, as the work of one recorded run here.

import { at, now } from '../../base/clock.js';
import { EXIT } from '../../lifecycle/exit-code.js';
import type { Ending } from '../../recorded/supervisor/ending.js';
import type { Recording } from '../../recorded/supervisor/recording.js';
import { storable } from '../../recorded/supervisor/restart.js';
import { Fleet } from '../../remote/fleet.js';
import { travellingEnv } from '../../remote/prepare.js';
import { fetchOf } from '../../remote/workspace/fetch.js';
import { endingOf } from '../ending.js';
import { ReportFiles, type Written, writtenForManifest } from '../reports/files.js';
import type { SuiteRequest } from '../request.js';
import type { SuiteResult } from '../result.js';
import { narrateMerge } from '../shards/narration.js';
import type { Caller, Conclusion } from '../suite-run.js';
import { eventsSoFar } from './cursors.js';
import { Dispatch } from './dispatch.js';
import { type CommonWork, Journal, type Outline } from './journal.js';
import { placeAt } from './places.js';
import type { SpreadPlan } from './plan.js';
import { summarize } from './verdict.js';
import { ShardView } from './view.js';

function outlineOf(recording: Recording, request: SuiteRequest, plan: SpreadPlan): [Outline, CommonWork] {
  const { source, settings, expected, shares, retryLost } = plan;
  const host = plan.hosts[0] as SpreadPlan['hosts'][number];
  const env = travellingEnv(recording, host, settings.env);
  const work = { source, settings: { ...settings, env }, cwd: host.cwd };
  const asCommand = {
    file: JSON.stringify({ ...work, settings: { ...settings, env: {} } }),
    args: [],
    options: { env },
  };
  const { spec, withheld } = storable(recording, { spec: asCommand, secretEnv: [], notSecret: [], owner: null });
  const { gates, reports, declaredCount, timeoutMs } = request;
  const scrub = (text: string): string => recording.secrets.scrub(text);
  const outline = {
    ...{ expected, shares, retryLost, gates, reports, declaredCount },
    ...{ name: scrub(request.name), warnings: request.warnings.map(scrub), fetch: fetchOf(host) },
    deadlineAt: timeoutMs && Date.now() + timeoutMs,
    work: spec && withheld.length === 0 ? work : undefined,
  };
  return [outline, work];
}

/** For a supervisor that died before it had written anything. */
const NOTHING_BEGUN: Outline = {
  ...{ name: 'suite', warnings: [], reports: {}, declaredCount: 0, shares: [[]], retryLost: false },
  expected: { index: 1, count: 1, sourceHash: '', selectionHash: '' },
  gates: { failOnEnvError: true, failOnInconclusive: true, passWithNoScenarios: false },
};

export class SpreadSuite {
  readonly #recording: Recording;
  readonly #request: SuiteRequest | undefined;
  readonly #caller: Caller;
  #conclusion: Conclusion | undefined;
  #written: Written = { files: [], unwritten: [] };

  /** With no request, it goes on where a supervisor that died left off. */
  constructor(recording: Recording, request: SuiteRequest | undefined, caller: Caller = {}) {
    this.#recording = recording;
    this.#request = request;
    this.#caller = caller;
  }

  #openReports({ reports: paths }: Outline, view: ShardView): void {
    const { events, run, finishers } = this.#recording;
    const reports = new ReportFiles(paths, run.path, view.warn);
    const { onEvent } = this.#caller;
    const earlier = this.#request ? [events.first] : eventsSoFar(this.#recording);
    for (const listener of [reports.add.bind(reports), ...(onEvent ? [onEvent] : [])]) {
      for (const event of earlier) listener(event);
      events.subscribe(listener);
    }
    finishers.push(async () => {
      if (this.#conclusion) this.#written = await reports.finish(this.#conclusion.summary);
      return writtenForManifest(this.#written);
    });
  }

  async #runShards(journal: Journal): Promise<Conclusion> {
    const [recording, request] = [this.#recording, this.#request];
    const stored = journal.earlier.find((line) => 'outline' in line)?.outline ?? NOTHING_BEGUN;
    const [outline, work] = request?.spread ? outlineOf(recording, request, request.spread) : [stored, stored.work];
    const view = new ShardView(recording, this.#caller, outline.shares.flat().length);
    const fleet = new Fleet(recording, view.warn);
    this.#openReports(outline, view);
    this.#caller.onSpread?.(recording, view.warn);
    if (request) await journal.addDurably({ outline });
    for (const warning of outline.warnings) view.warn(warning);
    void recording.launched();

    const shared = { recording, journal, view, signal: fleet.orphaned };
    const dispatch = new Dispatch(shared, fleet, outline, work, request?.spread?.hosts.map(placeAt) ?? []);
    const msLeft = (outline.deadlineAt ?? Number.POSITIVE_INFINITY) - Date.now();
    const disarm = at(now() + msLeft, () => recording.requestStop('deadline_exceeded'));
    let isClear: boolean;
    try {
      await dispatch.run();
    } finally {
      disarm();
      isClear = await fleet.close();
    }
    const merged = summarize(recording, outline, dispatch, view);
    narrateMerge(merged, view, { display: this.#caller.display, declaredCount: outline.declaredCount });
    const exitCode = isClear || merged.exitCode !== EXIT.success ? merged.exitCode : EXIT.inconclusive;
    return {
      summary: { ...merged, exitCode, warnings: [...view.warnings, ...merged.warnings] },
      stopReason: (merged.cause && recording.stop?.reason) ?? 'finished',
      teardown: isClear ? 'confirmed' : 'pending',
    };
  }

  async work(): Promise<Ending<'suite'>> {
    const journal = new Journal(this.#recording.run);
    try {
      this.#conclusion = await this.#runShards(journal);
      return endingOf(this.#conclusion);
    } finally {
      journal.close();
    }
  }

  /** Call it once the run is recorded. */
  result(exitCode: number): SuiteResult {
    const { run } = this.#recording;
    if (this.#conclusion === undefined)
      throw new Error(`run ${run.id} broke off: "runhold status ${run.id}" says more`);
    const { summary, stopReason, teardown } = this.#conclusion;
    return { ...summary, exitCode, stopReason, teardown, directory: run.path, ...this.#written };
  }
}
