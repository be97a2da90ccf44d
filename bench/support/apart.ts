// A fork write-protects every page of its host, and whoever runs there next pays for the faults. So launchers that are
// compared each get a process of their own, as they would in a program that had chosen one.
import { fork } from 'node:child_process';
import { once } from 'node:events';

type Side<Request> = (request: Request) => Promise<number>;

/** Runs `main` here, with each side in another process of the same script. There, it only answers requests. */
export async function apart<Request>(
  makers: Record<string, () => Promise<Side<Request>>>,
  main: (sides: Record<string, Side<Request>>) => Promise<void>,
) {
  if (process.send !== undefined) {
    const side = makers[process.argv[2]]();
    process.on('message', async (request: Request) => process.send(await (await side)(request)));
    return;
  }
  const children = Object.keys(makers).map((name) => ({ name, child: fork(process.argv[1], [name]) }));
  const sides = children.map(({ name, child }) => {
    child.on('exit', (code) => {
      if (code !== 0) throw new Error(`the process of ${name} failed`);
    });
    const ask = async (request: Request) => {
      child.send(request);
      return (await once(child, 'message'))[0];
    };
    return [name, ask];
  });
  try {
    await main(Object.fromEntries(sides));
  } finally {
    for (const { child } of children) child.disconnect();
  }
}
