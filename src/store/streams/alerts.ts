// A service that was lost, with its last output. That may not be published, so it is in no manifest and no event.
import { statSync } from 'node:fs';
import { appendPrivate } from '../../os/files/private.js';
import { type RunRef, runFile } from '../root/layout.js';
import { parseLines, readBytes } from '../root/read-file.js';
import type { ServiceState } from '../run/service-status.js';

/** One line of local/alerts.jsonl. */
export interface Alert {
  readonly service: string;
  readonly attempt: number;
  readonly state: ServiceState;
  readonly exitCode: number | null;
  readonly message: string;
  readonly detail?: string;
  readonly lastOutput: string;
  readonly ts: string;
}

const TEXT_CHARACTERS = 4000;
/** More than any one line, even of characters that JSON escapes. */
const LINE_BYTES = 64 * 1024;

/** Returns its offset in the file. It starts with a newline, which ends any line that a full disk tore. */
export function appendAlert(run: RunRef, alert: Alert): number {
  const path = runFile(run, 'alerts');
  const at = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  const texts = {
    detail: alert.detail?.slice(0, TEXT_CHARACTERS),
    lastOutput: alert.lastOutput.slice(-TEXT_CHARACTERS),
  };
  appendPrivate(path, `\n${JSON.stringify({ ...alert, ...texts })}\n`);
  return at;
}

export const alertAt = (run: RunRef, at: number): Alert | undefined =>
  parseLines<Alert>(readBytes(runFile(run, 'alerts'), at, LINE_BYTES))[0];

/** Oldest first. */
export const readAlerts = (run: RunRef): Alert[] => parseLines<Alert>(readBytes(runFile(run, 'alerts')));

/** By the name of the service. */
export const latestAlerts = (run: RunRef): Map<string, Alert> =>
  new Map(readAlerts(run).map((alert) => [alert.service, alert]));
