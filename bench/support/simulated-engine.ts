// An engine whose hosts live in this process, speak the agent's protocol, and pass every shard at once.
import { encodeFrame, frameReader } from '../../src/remote/channel/frames.js';
import { GREETING_MARK } from '../../src/remote/protocol.js';

/** `manifest` and `summary` are those of a real suite that passed. */
export function simulatedEngine(keepsFiles: boolean, manifest, summary) {
  const counts = { hosts: 0, channels: 0, engineCalls: 0 };

  function filesOf({ shard, scenarioIds }): Record<string, string> {
    const scenarios = scenarioIds.map((id) => ({ ...summary.scenarios[0], id, name: id }));
    const scenarioCount = scenarios.length;
    const events = scenarios.map(({ id, name, verdict, durationMs }) =>
      JSON.stringify({ type: 'scenario-completed', scenarioId: id, name, verdict, durationMs }),
    );
    return {
      'run.json': JSON.stringify({ ...manifest, scenarioCount, request: { ...manifest.request, shard } }),
      'summary.json': JSON.stringify({ ...summary, scenarios, scenarioCount }),
      'events.live.jsonl': `${events.join('\n')}\n`,
    };
  }

  function open() {
    counts.channels++;
    const runs = new Map<string, Record<string, string>>();
    const line = 'PASS\n';
    const handlers = {
      offer: () => [[]],
      start({ id, work }) {
        runs.set(id, filesOf(work));
        return [{}];
      },
      read: () => [{ pieces: [['stderr', line.length]], isLaunched: true, receipt: null, status: manifest }, line],
      list: ({ paths }) => [{ files: paths.map((path) => [path, 0o600]), missing: [] }],
      get: ({ run, path, offset }) => [undefined, runs.get(run)?.[path].slice(offset)],
    };
    const { promise: closed, resolve: close } = Promise.withResolvers<string>();
    const end = () => close('closed');
    const write = frameReader<any>(({ id, name, args }) => {
      const [answer, body = ''] = handlers[name]?.(args) ?? [];
      setImmediate(() => channel.onData(encodeFrame({ id, answer }, Buffer.from(body))));
    });
    const channel = { write, onData: (_: Buffer) => {}, closed, end, destroy: end };
    const greeting = { say: 'ready', token: '0'.repeat(32), hostname: 'simulated' };
    setImmediate(() => channel.onData(Buffer.from(`${GREETING_MARK}${JSON.stringify(greeting)}\n`)));
    return channel;
  }

  const ask = async () => void counts.engineCalls++;
  const driver = {
    ...{ keepsFiles, open, whyGone: ask, giveBack: ask },
    address: ({ uniqueName }) => ({ engine: 'k8s' as const, name: uniqueName }),
    lend() {
      counts.hosts++;
      return ask();
    },
  };
  return { driver, counts };
}
