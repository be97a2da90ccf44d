import type { Stop } from './stop-reason.js';

export const PHASES = ['preparing', 'starting', 'running', 'finalizing', 'finished'] as const;
export type Phase = (typeof PHASES)[number];

/** Neither answer says that any process has ended: only the report does. */
export type CancelAnswer = 'accepted' | 'too_late';

export interface Lifecycle {
  readonly phase: Phase;
  /** The first cancellation accepted. */
  readonly stop: Stop | null;
}

export interface Cancellation {
  readonly type: 'cancel';
  readonly stop: Stop;
  /** A signal to the host asks for it. That signal may have reached the command too, and be what ended it. */
  readonly bySignal: boolean;
}

export type LifecycleEvent = { readonly type: 'prepared' | 'launched' | 'ended' | 'committed' } | Cancellation;

export const INITIAL_LIFECYCLE: Lifecycle = { phase: 'preparing', stop: null };

/** The phase after each event. An event that a phase does not list leaves it as it is. */
const NEXT_PHASE: Record<Phase, Partial<Record<LifecycleEvent['type'], Phase>>> = {
  preparing: { prepared: 'starting', ended: 'finalizing', cancel: 'finalizing' },
  starting: { launched: 'running', ended: 'finalizing', cancel: 'finalizing' },
  running: { ended: 'finalizing', cancel: 'finalizing' },
  finalizing: { committed: 'finished' },
  finished: {},
};

/** A run that has ended by itself keeps its result, however long its clean-up takes. */
export function answerToCancel({ phase, stop }: Lifecycle, { bySignal }: Cancellation): CancelAnswer {
  const endedByItself = phase === 'finalizing' && stop === null && !bySignal;
  return phase === 'finished' || endedByItself ? 'too_late' : 'accepted';
}

export function advance(state: Lifecycle, event: LifecycleEvent): Lifecycle {
  const accepted = event.type === 'cancel' && answerToCancel(state, event) === 'accepted' ? event.stop : null;
  return { phase: NEXT_PHASE[state.phase][event.type] ?? state.phase, stop: state.stop ?? accepted };
}

/** The states that a manifest holds. */
export const RECORDED_STATES = ['running', 'kept', 'completed', 'abandoned'] as const;
/** With those that a reader works out for itself. */
export const RUN_STATES = [...RECORDED_STATES, 'draining', 'unreachable', 'crashed'] as const;
