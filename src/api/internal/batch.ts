// Batches, for the CLI. What only a detached or a resumed one needs is loaded when it is called.
export { type ItemGroups, lines, nulSeparated } from '../../batch/items/items.js';
export { planBatch } from '../../batch/plan.js';

export const planResumed: typeof import('../../batch/record/resume.js').planResumed = async (...args) =>
  (await import('../../batch/record/resume.js')).planResumed(...args);

export const launchBatch: typeof import('../../batch/launch.js').launchBatch = async (...args) =>
  (await import('../../batch/launch.js')).launchBatch(...args);

export const sendItems: typeof import('../../batch/items/sending.js').sendItems = async (...args) =>
  (await import('../../batch/items/sending.js')).sendItems(...args);

export const batchInForeground: typeof import('../../foreground/batch.js').batchInForeground = async (...args) =>
  (await import('../../foreground/batch.js')).batchInForeground(...args);
