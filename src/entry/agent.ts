// What runs on another machine, at the far end of a channel.
import { setEntryFolder } from '../os/host/installation.js';
import { readVariablesOnce } from '../os/host/own-start.js';
import { planDetached } from '../recorded/launcher/start.js';
import { drain } from '../remote/agent/drain.js';
import type { Planners } from '../remote/agent/runs.js';
import { serveChannel } from '../remote/agent/serve.js';

setEntryFolder(__dirname);
readVariablesOnce();
const [base = '', token = ''] = process.argv.slice(2);
const planners: Planners = {
  async command({ file, args, options, inputBase64, waitsOnlyAfterSuccess, isServer }, cwd) {
    const input = inputBase64 === undefined ? undefined : Buffer.from(inputBase64, 'base64');
    const plan = await planDetached(file, args, { ...options, cwd, input });
    return { ...plan, spec: { ...plan.spec, waitsOnlyAfterSuccess, isServer } };
  },
  shard: async (work, cwd) => (await import('../suite/spread/on-host.js')).planShard(work, cwd),
  jobs: async (work, cwd) => (await import('../batch/spread/worker.js')).planWorker(work, cwd),
};
// A Pod's first process asks for that, when the Pod is to end.
void (token === 'drain' ? drain(base) : serveChannel(base, token, planners));
