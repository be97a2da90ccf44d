import { clearTimeout, setTimeout, sleep } from '../base/clock.js';
import { quote } from '../base/errors.js';
import { describeLongLines, type Line, LineScanner } from '../output/text/lines.js';
import { compilePattern, type Pattern } from '../output/text/pattern.js';
import type { Probe, ProbeResult, RunView } from './probe.js';

/** A line with no line feed counts once it has stood this long: it is then a prompt, not half of a write. */
const PROMPT_MS = 50;
/** Each look at an unfinished line searches all of it, so the pause before one grows with its length. */
const OPEN_BYTES_PER_MS = 4096;

/** A supervisor that is stopped must not hold up a wait whose time has run out. */
const LAST_LOOK_MS = 1000;

async function matchingRow(pattern: Pattern, view: RunView, signal: AbortSignal): Promise<string | undefined> {
  // Without a screen the lines are still watched.
  const screen = await view.fullScreen?.(signal).catch(() => undefined);
  return screen?.text.split('\n').find((text) => pattern.test(text));
}

/** Returns the function to call after each output. A row counts only then, as a line does: never for being left over. */
function watchScreen(pattern: Pattern, view: RunView, onRow: (text: string) => void, signal: AbortSignal): () => void {
  let [isLooking, hasChanged] = [false, false];
  async function look(): Promise<void> {
    for (isLooking = true; hasChanged && !signal.aborted; ) {
      await sleep(PROMPT_MS, signal);
      hasChanged = false;
      const row = signal.aborted ? undefined : await matchingRow(pattern, view, signal);
      if (row !== undefined) onRow(row);
    }
    isLooking = false;
  }
  return () => {
    hasChanged = true;
    if (!isLooking) void look();
  };
}

async function watchOutput(
  pattern: Pattern,
  view: RunView,
  report: (finding: ProbeResult) => void,
  signal: AbortSignal,
): Promise<void> {
  const over = new AbortController();
  const finish = (): void => over.abort();
  const finished = new Promise((resolve) => over.signal.addEventListener('abort', resolve));
  let hasOutput = false;
  let matched: ProbeResult['line'];
  const onLine = (line: NonNullable<ProbeResult['line']>): void => {
    if (over.signal.aborted) return;
    matched = line;
    report({ ready: true, saw: quote(line.text), line });
    finish();
  };
  const scanner = new LineScanner(onLine, pattern);
  let timer: NodeJS.Timeout | undefined;
  const checkPrompts = (earlier: readonly Line[]): void => {
    const now = scanner.unfinished().map(([line]) => line);
    const standing = now.find(({ stream, text }) =>
      earlier.some((line) => line.stream === stream && line.text === text),
    );
    if (standing !== undefined) onLine(standing);
    timer = now.length > 0 ? setTimeout(checkPrompts, PROMPT_MS, now) : undefined;
  };
  const lookAtScreen = view.fullScreen && watchScreen(pattern, view, (text) => onLine({ text }), over.signal);
  let longLines: number | undefined;
  scanner.onPush = (): void => {
    if (over.signal.aborted) return;
    hasOutput = true;
    lookAtScreen?.();
    if (longLines !== scanner.longLines) {
      longLines = scanner.longLines;
      report({ ready: false, saw: `no line has matched${longLines > 0 ? `; ${describeLongLines(longLines)}` : ''}` });
    }
    timer ??= setTimeout(checkPrompts, 1 + scanner.openBytes / OPEN_BYTES_PER_MS, []);
  };
  report({ ready: false, saw: 'nothing has been printed' });
  signal.addEventListener('abort', finish);
  try {
    await Promise.race([finished, view.output(scanner, over.signal) ?? view.ended.catch(() => {})]);
    scanner.end();
    // A short wait may end before the first look at a screen that matched all along. And where a program moves between
    // rows with no line feed, a line is several of them in one, so the row is what to report.
    const needsLook = matched ? matched.next !== undefined : hasOutput && signal.reason === 'timeout';
    if (view.fullScreen && needsLook) {
      const text = await matchingRow(pattern, view, AbortSignal.timeout(LAST_LOOK_MS));
      if (text !== undefined) report({ ready: true, saw: quote(text), line: { ...matched, text } });
    }
  } finally {
    finish();
    clearTimeout(timer);
    signal.removeEventListener('abort', finish);
  }
}

export async function outputProbe(source: string | RegExp): Promise<Probe> {
  const pattern = await compilePattern('output', source);
  return {
    name: `output ${quote(pattern.source)}`,
    outlastsRun: true,
    watch: (view, report, signal) => watchOutput(pattern, view, report, signal),
  };
}
