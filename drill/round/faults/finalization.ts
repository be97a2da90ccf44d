// Stops a supervisor right after one step of finalization. strace sees the step, so the product needs no hook.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { procText, send } from '../../oracle/processes.js';
import type { FaultPlan } from '../../plan/plan.js';
import type { Job } from '../job.js';
import { delay, until } from '../patience.js';
import type { Struck } from './inject.js';
import { alone, killSupervisor, owningHost, STALL_MS } from './signals.js';

/** The steps of docs/on-disk.md, each as its system calls and the path, from the run's folder, that they act on. */
const STEPS: readonly { name: string; calls: string; path?: string }[] = [
  { name: 'collect-exit', calls: 'wait4,waitid' },
  { name: 'forget-tree', calls: '/write', path: 'local/trees.jsonl' },
  { name: 'flush-log', calls: 'fsync,fdatasync', path: 'local/logs' },
  { name: 'flush-console', calls: 'fsync,fdatasync', path: 'local/console.log' },
  { name: 'write-result', calls: '/write', path: 'local/final.tmp' },
  { name: 'flush-result', calls: 'fsync,fdatasync', path: 'local' },
  { name: 'flush-events', calls: 'fsync,fdatasync', path: 'events.live.jsonl' },
  { name: 'publish', calls: '/^rename', path: 'local/final.tmp' },
  { name: 'unmark', calls: '/^unlink', path: '../.live/ID' },
  { name: 'signal-tree', calls: 'kill,pidfd_send_signal' },
];

/** It is then resumed soon, resumed once its budget has passed, or killed. */
export function pauseFinalization(job: Job, { degree, holdMs }: FaultPlan): Promise<Struck> {
  return alone(owningHost(job), async () => {
    const owner = job.owner();
    const step = STEPS[degree];
    if (owner === undefined || step === undefined) return false;
    const { name, calls, path } = step;
    const only = path ? ['-P', join(job.manifest.folder, path.replace('ID', job.id))] : [];
    const words = [
      '-f',
      '-p',
      String(owner.pid),
      ...only,
      '-e',
      `trace=${calls}`,
      '-e',
      `inject=${calls}:signal=STOP:when=1`,
    ];
    const tracer = spawn('strace', words, { stdio: ['ignore', 'ignore', 'pipe'] });
    const detached = once(tracer, 'close');
    let said = '';
    tracer.stderr.on('data', (text) => {
      said += text;
    });
    const hasLeft = (): boolean => tracer.exitCode !== null;
    await until(() => said.includes('attached') && !/^TracerPid:\s*0/m.test(procText(owner.pid, 'status')), hasLeft);
    job.openGate();
    // A stack ends only when it is asked to, which waits for this.
    job.isFaultSpent = true;
    const isPaused = await until(() => said.includes('stopped by SIGSTOP'), hasLeft);
    tracer.kill();
    await detached;
    const resume = (): unknown => send(owner, 'SIGCONT');
    if (!isPaused) {
      resume();
      return false;
    }
    job.round.count('pauses', name);
    if (holdMs % 4 === 0) return killSupervisor(job);
    return holdMs % 4 === 1 ? () => delay(STALL_MS).then(resume) : resume;
  });
}
