import type { Child, OutputPipe } from '../../os/types.js';

function joinPipes(given: readonly (OutputPipe | null)[]): OutputPipe | null {
  const pipes = given.filter((pipe) => pipe !== null);
  if (pipes.length < 2) return pipes[0] ?? null;
  const onEach = (method: 'pause' | 'resume' | 'close') => (): void => {
    for (const pipe of pipes) pipe[method]();
  };
  return {
    pause: onEach('pause'),
    resume: onEach('resume'),
    close: onEach('close'),
    async finish(writersRemain) {
      for (const pipe of pipes) await pipe.finish(writersRemain);
    },
  };
}

/** A pipeline's stages as one command: the first one's stdin, the last one's pid and stdout, and every stderr. */
export function joinChildren(children: readonly Child[], mergesStderr: boolean): Child {
  const [first, last] = [children[0], children.at(-1)] as [Child, Child];
  const errors = children.map(({ stderr }) => stderr);
  return {
    pid: last.pid,
    identity: () => last.identity(),
    stdin: first.stdin,
    stdinPipe: first.stdinPipe,
    stdout: mergesStderr ? joinPipes([...errors, last.stdout]) : last.stdout,
    stderr: mergesStderr ? null : joinPipes(errors),
    kill() {
      for (const child of children) child.kill?.();
    },
    lookForExit() {
      for (const child of children) child.lookForExit();
    },
    dispose() {
      for (const child of children) child.dispose();
    },
  };
}
