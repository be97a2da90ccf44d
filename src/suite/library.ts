import { onAbort } from '../base/abort.js';
import { messageOf } from '../base/errors.js';
import type { Cause } from '../lifecycle/stop-reason.js';
import { IMPLIES_RECORDING } from '../options/recording.js';
import { DETACHED_SUITE } from '../options/suite.js';
import { checkOptions, type Given, pickOptions, type Table, without } from '../options/table.js';
import * as is from '../options/values.js';
import { findRoot } from '../store/root/root.js';
import type { RunEvent } from '../store/streams/events.js';
import { prepareSuite, type SuiteSource, shownAs } from './prepare.js';
import { admitSuite, runRecorded } from './recorded.js';
import { makeRequest, needsRecording } from './request.js';
import type { SuiteResult } from './result.js';
import type { Caller } from './suite-run.js';
import { runUnrecorded } from './unrecorded.js';

/** What a suite takes only when it runs in the caller's process. */
const ATTACHED_ONLY = {
  /** Implied by `root`, `runId`, `name`, `labels`, `maxLog`, `secretEnv` and `ownerPid`. */
  record: { type: is.boolean, default: false },
  /** Cancels as `user_request`, or ends a kept environment. */
  signal: { type: is.abortSignal },
  /** Sees each event as it happens. */
  onEvent: { type: is.callback<(event: RunEvent) => void>() },
} satisfies Table;

const ATTACHED_SUITE = { ...without(DETACHED_SUITE, 'reuse'), ...ATTACHED_ONLY };

export interface SuiteOptions extends Omit<Given<typeof DETACHED_SUITE>, 'reuse'>, Given<typeof ATTACHED_ONLY> {}

export async function hostSuite(
  source: SuiteSource,
  options: SuiteOptions,
  hooks: Caller = {},
  toRequest = makeRequest,
): Promise<SuiteResult> {
  const { signal, onEvent, record } = checkOptions(ATTACHED_SUITE, options);
  const request = await prepareSuite(source, options, toRequest);
  const isAsked = record || Object.keys(pickOptions(IMPLIES_RECORDING, options)).length > 0;

  let unlisten: (() => void) | undefined;
  let warn: ((message: string) => void) | undefined;
  function obeySignal(stop: (cause: Cause) => void): void {
    if (signal?.aborted) stop('user_request');
    else unlisten = signal && onAbort(signal, () => stop('user_request'));
  }
  const caller: Caller = {
    ...hooks,
    // An observer's own fault changes no verdict, and must not break off a teardown.
    onEvent: (event) => {
      const observe = async (): Promise<void> => onEvent?.(event);
      if (onEvent) observe().catch((error: unknown) => warn?.(`onEvent failed: ${messageOf(error)}`));
    },
    onStart(stop, run) {
      warn = (message) => run.context.warn(message);
      obeySignal(stop);
      hooks.onStart?.(stop, run);
    },
    onSpread(recording, onWarning) {
      warn = onWarning;
      obeySignal((cause) => recording.requestStop(cause));
    },
  };
  try {
    if (!isAsked && !needsRecording(request)) return await runUnrecorded(request, caller);
    return await runRecorded(await admitSuite(findRoot(options.root), request, shownAs(source), options), caller);
  } finally {
    unlisten?.();
  }
}
