// How the items reach a detached batch. Its launcher stays until its input has ended, and sends them on as they come.
import { messageOf } from '../../base/errors.js';
import { createDirectory } from '../../os/files/private.js';
import type { Channel } from '../../os/files/types.js';
import { platform } from '../../os/platform.js';
import type { ProcessIdentity } from '../../os/types.js';
import { InputLine } from '../../recorded/client/send.js';
import { type InputMessage, linesFrom } from '../../recorded/supervisor/input.js';
import { type RunRef, runFile } from '../../store/root/layout.js';
import type { ItemGroups } from './items.js';

/** Only `eof` ends the input. A launcher that hangs up without it has died. */
interface ItemsMessage extends InputMessage {
  readonly items?: readonly string[];
  /** Why the launcher's own input broke off. */
  readonly failure?: string;
}

/** The supervisor's side. Each message is answered once its items are on record. */
export function receiveItems(run: RunRef, sender: ProcessIdentity | undefined): { groups: ItemGroups; close(): void } {
  const folder = runFile(run, 'input');
  createDirectory(folder);
  const cleanUps: (() => void)[] = [];
  const call = new Promise<Channel | undefined>((resolve) => {
    const take = (channel: Channel): void => {
      cleanUps.push(() => channel.close());
      resolve(channel);
    };
    cleanUps.push(platform.channels.listen(folder, take));
    if (sender) cleanUps.push(platform.watchProcess(sender, () => resolve(undefined)));
  });
  async function* groups(): ItemGroups {
    const channel = await call;
    for await (const line of channel ? linesFrom(channel) : []) {
      const { items = [], failure, eof } = JSON.parse(line) as ItemsMessage;
      yield items;
      channel?.outgoing.write('{}\n');
      if (failure !== undefined) throw new Error(failure);
      if (eof) return;
    }
    throw new Error('the process that was reading it has ended');
  }
  return {
    groups: groups(),
    close() {
      for (const cleanUp of cleanUps) cleanUp();
    },
  };
}

/** The launcher's side. It resolves with whether the batch took every item, and throws what the input threw. */
export async function sendItems(run: RunRef, groups: ItemGroups): Promise<boolean> {
  const line = await InputLine.open(run);
  const send = (message: ItemsMessage): Promise<boolean> =>
    line.ask(message).then(
      () => true,
      () => false,
    );
  async function sendAll(): Promise<boolean> {
    try {
      // At once, so that the batch hears of this process's end however long the first item takes.
      if (!(await send({}))) return false;
      for await (const items of groups) if (!(await send({ items }))) return false;
    } catch (error) {
      await send({ failure: messageOf(error) });
      throw error;
    }
    return send({ eof: true });
  }
  try {
    return await Promise.race([sendAll(), line.closed.then(() => false)]);
  } finally {
    line.close();
  }
}
