import { setEntryFolder } from '../os/host/installation.js';
import { commandWork } from '../recorded/supervisor/command.js';
import { keepLease } from '../recorded/supervisor/lease.js';
import { offerRestart } from '../recorded/supervisor/restart.js';
import { serve } from '../recorded/supervisor/serve.js';

setEntryFolder(__dirname);
void serve(
  {
    command: async () => async (recording, spec) =>
      spec.remote
        ? new (await import('../remote/command.js')).RemoteCommand(recording).run(spec)
        : commandWork(recording, spec),
    monitor: async () => (await import('../monitor/work.js')).monitorWork,
    suite: async () => (await import('../suite/work.js')).suiteWork,
    batch: async () => async (recording, spec) =>
      spec.isWorker
        ? (await import('../batch/spread/worker.js')).workerWork(recording, spec)
        : (await import('../batch/batch-run.js')).batchWork(recording, spec),
    stack: async () => (await import('../stack/up/work.js')).stackWork,
  },
  [keepLease, offerRestart],
  async (admission, host) =>
    (await import('../remote/resume.js')).resume(admission, host, {
      command: async (recording) => new (await import('../remote/command.js')).RemoteCommand(recording).resume(),
      suite: async (recording) =>
        new (await import('../suite/spread/work.js')).SpreadSuite(recording, undefined).work(),
      batch: async (recording) => (await import('../batch/spread/recover.js')).recoverBatch(recording),
    }),
);
