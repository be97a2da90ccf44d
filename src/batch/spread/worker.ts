// A batch's worker, on a host.
import { at, now } from '../../base/clock.js';
import { EXIT } from '../../lifecycle/exit-code.js';
import { createDirectory } from '../../os/files/private.js';
import type { Channel } from '../../os/files/types.js';
import { platform } from '../../os/platform.js';
import type { StreamName } from '../../os/types.js';
import { Scrubber } from '../../output/scrub/scrub.js';
import type { RecordingPlan } from '../../recorded/launcher/request.js';
import { type Ending, endingByCause } from '../../recorded/supervisor/ending.js';
import { type InputMessage, linesFrom } from '../../recorded/supervisor/input.js';
import type { Recording } from '../../recorded/supervisor/recording.js';
import { encodeFrame } from '../../remote/channel/frames.js';
import type { HostWorks } from '../../remote/protocol.js';
import { runFile } from '../../store/root/layout.js';
import { batchContext } from '../context.js';
import { type BatchSpec, planBatch } from '../plan.js';
import { localRunner } from '../runner.js';
import type { Order, WorkerNews } from './protocol.js';

/** With nothing to do for this long it ends, so none is left if the batch never comes back. The batch starts another. */
const IDLE_MS = 10_000;

export function planWorker({ file, args, options }: HostWorks['jobs'], cwd: string): RecordingPlan<'batch'> {
  const plan = planBatch(file, args, { ...options, cwd });
  return { ...plan, spec: { ...plan.spec, isWorker: true } };
}

export async function workerWork(recording: Recording, spec: BatchSpec): Promise<Ending<'batch'>> {
  const { secrets, log, run } = recording;
  const halt = new AbortController();
  const context = batchContext(recording, true, halt.signal, (text) => recording.console.say(text));
  const runner = localRunner(context, spec);
  // The log's own scrub would change the length of a frame.
  const tell = (news: WorkerNews, body?: Buffer): void => void log.copy(encodeFrame(news, body), 'stdout');
  let [lastSerial, running, isOpen] = [0, 0, true];
  let disarm: (() => void) | undefined;
  let onOver!: () => void;
  const over = new Promise<void>((resolve) => {
    onOver = resolve;
  });

  function review(closes = false): void {
    if (closes || log.failure !== undefined) isOpen = false;
    disarm?.();
    if (running > 0) return;
    if (isOpen) disarm = at(now() + IDLE_MS, () => review(true));
    else onOver();
  }

  async function obey({ serial, number, command }: Order): Promise<void> {
    lastSerial = serial;
    running++;
    tell({ took: serial, number });
    const scrubbers = { stdout: new Scrubber(secrets), stderr: new Scrubber(secrets) };
    const pass = (bytes: Buffer, stream: StreamName): void => {
      if (bytes.length > 0) tell({ output: serial, stream }, bytes);
    };
    const attempt = await runner.run(
      command,
      (chunk, stream) => pass(scrubbers[stream].push(chunk), stream),
      halt.signal,
      number,
    );
    for (const stream of ['stdout', 'stderr'] as const) pass(scrubbers[stream].end(), stream);
    tell({ ended: serial, attempt: JSON.parse(secrets.stringify(attempt)) });
    running--;
    review();
  }

  async function serve(channel: Channel): Promise<void> {
    for await (const line of linesFrom(channel)) {
      const { base64, eof }: InputMessage = JSON.parse(line);
      const orders: Order[] = base64 ? JSON.parse(Buffer.from(base64, 'base64').toString()) : [];
      for (const order of orders) if (isOpen && order.serial > lastSerial) void obey(order);
      channel.outgoing.write('{}\n');
      review(eof);
    }
    channel.close();
  }

  createDirectory(runFile(run, 'input'));
  const stopListening = platform.channels.listen(runFile(run, 'input'), (channel) => void serve(channel));
  recording.onStop(() => {
    halt.abort();
    review(true);
  });
  void recording.launched();
  review();
  await over;
  stopListening();
  recording.enter('finalizing');
  await runner.close();
  context.hasConcluded = true;
  if (log.failure === undefined) tell({ done: true });
  const { stop } = recording;
  return {
    ...(stop ? endingByCause(stop.cause) : { outcome: 'succeeded', verdict: 'PASS', exitCode: EXIT.success }),
    stopReason: stop?.reason ?? 'finished',
    teardown: context.teardownFailed ? 'pending' : 'confirmed',
  };
}
