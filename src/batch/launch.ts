import type { RecordOptions } from '../options/recording.js';
import { platform } from '../os/platform.js';
import type { Launch } from '../recorded/launcher/launch.js';
import type { RecordingPlan } from '../recorded/launcher/request.js';
import { startDetached } from '../recorded/launcher/start.js';
import type { Root } from '../store/root/layout.js';

/** Starts a detached batch. Unless it resumes another, this process must then give it its items with `sendItems`. */
export function launchBatch(root: Root, plan: RecordingPlan<'batch'>, options: RecordOptions): Promise<Launch> {
  const { pid } = process;
  const sender = { pid, startTime: platform.inspect(pid)?.startTime ?? 0 };
  return startDetached(root, { ...plan, spec: { ...plan.spec, sender } }, options);
}
