import { resolve } from 'node:path';
import { Refusal, spell } from '../../base/errors.js';
import type { JOB } from '../../options/batch.js';
import type { HostsOptions } from '../../options/spread.js';
import type { Given } from '../../options/table.js';
import { planHosts, recordOfHosts } from '../../recorded/launcher/hosts-plan.js';
import { planRemoteCommand } from '../../recorded/launcher/remote-plan.js';
import type { RemoteSpec } from '../../recorded/launcher/remote-spec.js';
import { type RecordingPlan, workingDirectory } from '../../recorded/launcher/request.js';

/** `given` has at least one option. */
export function planJobsOnHosts(
  file: string,
  args: readonly string[],
  job: Given<typeof JOB>,
  given: HostsOptions,
): { plan: RecordingPlan<'command'>; spec: { hosts: RemoteSpec[]; hostOptions: HostsOptions } } {
  const hosts = planHosts(given, resolve(workingDirectory(), job.cwd ?? '.')) as RemoteSpec[];
  if (job.workspace !== undefined) throw new Refusal(`${spell('workspace')} cannot go with ${spell('on')}`);
  // Only the command's own options are checked by this, and those are the same for every engine.
  const plan = planRemoteCommand(file, args, { ...job, on: 'ssh://any' });
  // A later `resume` may come from anywhere.
  const hostOptions = { ...given, podTemplate: given.podTemplate && resolve(given.podTemplate) };
  return { plan: { ...plan, remote: recordOfHosts(hosts) }, spec: { hosts, hostOptions } };
}
