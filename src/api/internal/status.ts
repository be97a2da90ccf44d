// A run's state, read at once and without the look at its processes that `Runs.status` takes.

export { RUN_STATES } from '../../lifecycle/phases.js';
export { exitCodeOf, hasEnded } from '../../recorded/client/wait.js';
export { mustFindStack } from '../../store/index/stacks.js';
export { findTarget } from '../../store/index/target.js';
export { mintedSecond } from '../../store/root/ids.js';
export { idOf, type Root, type RunRef, wholeOf } from '../../store/root/layout.js';
export { findRoot } from '../../store/root/root.js';
export { isLive, mustObserve, type Observed, readStatus, summarize } from '../../store/run/status.js';
