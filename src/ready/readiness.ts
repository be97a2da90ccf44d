import { setMaxListeners } from 'node:events';
import { onAbort } from '../base/abort.js';
import { at, now } from '../base/clock.js';
import { Refusal, refuse } from '../base/errors.js';
import { CONDITIONS, type Conditions, READY, type ReadyOptions } from '../options/readiness.js';
import { checkOptions, readOptions } from '../options/table.js';
import type { Position } from '../output/log/format.js';
import { outputProbe } from './output-probe.js';
import { portProbe } from './port-probe.js';
import type { Probe, ProbeResult, RunView } from './probe.js';
import { urlProbe } from './url-probe.js';

export type { Probe, RunView } from './probe.js';

export interface Readiness {
  readonly state: 'ready' | 'ended' | 'timeout' | 'aborted';
  /** With the last thing that each saw. */
  readonly probes: readonly { readonly probe: string; readonly ready: boolean; readonly saw: string }[];
  /** The port that a port probe found. */
  readonly port?: number;
  /** The line that the output probe matched. */
  readonly line?: string;
  /** Just after that line, for `LogReader.cursorAt`. */
  readonly afterLine?: Position;
}

export interface ReadyLimits {
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

/** Refuses a bad condition, so call it before anything is started. Probes keep no state between waits. */
export async function prepareProbes(conditions: Conditions): Promise<Probe[]> {
  const { port, url, status, output, command, anyListener } = readOptions(CONDITIONS, conditions);
  if (status !== undefined && url.length === 0) refuse('status', status, 'it needs a URL to wait for');
  const probes = port.map((each) => portProbe(each, anyListener));
  for (const each of url) probes.push(urlProbe(each, anyListener, status));
  if (output !== undefined) probes.push(outputProbe(output));
  if (command !== undefined) probes.push(import('./command-probe.js').then((it) => it.commandProbe(command)));
  return Promise.all(probes);
}

/** As `prepareProbes`, where a free port's variable stands for its number: as a port, and as `$NAME` in a URL. */
export async function prepareWait(
  options: ReadyOptions,
  freePorts: Readonly<Record<string, number>> = {},
): Promise<{ readonly probes: readonly Probe[]; readonly timeoutMs: number }> {
  const { port, url, timeout } = checkOptions(READY, options);
  const known = new Map<unknown, number>(Object.entries(freePorts));
  const expand = (whole: string, braced?: string, bare?: string): string => String(known.get(braced ?? bare) ?? whole);
  const probes = await prepareProbes({
    ...options,
    port: port.map((each) => known.get(each) ?? each),
    url: url.map((each) => (typeof each === 'string' ? each.replace(/\$(?:\{(\w+)\}|(\w+))/g, expand) : each)),
  });
  if (probes.length === 0) throw new Refusal('there is nothing to wait for: give a port, url, output or command');
  return { probes, timeoutMs: timeout };
}

/** Waits until every probe has held. Whatever the result, no probe is still at work when it resolves. */
export async function awaitReady(probes: readonly Probe[], view: RunView, limits: ReadyLimits): Promise<Readiness> {
  const { timeoutMs, signal } = limits;
  const findings = probes.map((): ProbeResult => ({ ready: false, saw: 'no answer yet' }));
  const stop = new AbortController();
  // Each probe listens to it, some through Node's sockets.
  setMaxListeners(0, stop.signal);
  const disarm = at(now() + timeoutMs, () => stop.abort('timeout'));
  const stopListening = onAbort(signal, () => stop.abort('aborted'));
  if (signal?.aborted) stop.abort('aborted');
  // What a run printed stays true after its end. A port that it once had does not.
  const onEnd = (): void => stop.abort('ended');
  if (!probes.every(({ outlastsRun }) => outlastsRun)) view.ended.then(onEnd, onEnd);

  const watches = (stop.signal.aborted ? [] : probes).map(async (probe, index) => {
    const report = (finding: ProbeResult): void => {
      // What a run has printed may be found in a last look, once the time has run out.
      if (!stop.signal.aborted || (finding.ready && probe.outlastsRun)) findings[index] = finding;
    };
    await probe.watch(view, report, stop.signal);
  });
  try {
    await Promise.all(watches);
  } finally {
    onEnd();
    disarm();
    stopListening();
    await Promise.allSettled(watches);
  }
  const port = findings.find((finding) => finding.port !== undefined)?.port;
  const line = findings.find((finding) => finding.line !== undefined)?.line;
  return {
    state: findings.every(({ ready }) => ready) ? 'ready' : stop.signal.reason,
    probes: findings.map(({ ready, saw }, index) => ({ probe: (probes[index] as Probe).name, ready, saw })),
    ...(port !== undefined && { port }),
    ...(line !== undefined && { line: line.text, afterLine: line.next }),
  };
}
