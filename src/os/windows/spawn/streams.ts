import type { Child, ChildListener, InputPipe, LaunchSpec, OutputPipe, StreamName, TerminalSize } from '../../types.js';
import { closeHandle, type Handle, handleOf } from '../win32.js';
import type { Creation } from './create-process.js';
import { PipeReader, pipeWriter } from './pipe-ends.js';
import { openPipe } from './pipes.js';
import { PseudoConsole } from './pseudo-console.js';

/** Ctrl-Z on a line of its own, which is all that a console has for end of file. */
const END_OF_FILE_KEYS = Buffer.from('\x1a\r');

/** Both ends of a command's standard streams. */
export class Streams {
  stdin: InputPipe | null = null;
  stdout: OutputPipe | null = null;
  stderr: OutputPipe | null = null;
  resize: Child['resize'];
  readonly forCommand: Creation['streams'];
  readonly #commandEnds: Handle[] = [];
  readonly #hostEnds: { close(): unknown }[] = [];
  readonly #listener: ChildListener;

  constructor(spec: LaunchSpec, listener: ChildListener) {
    this.#listener = listener;
    try {
      this.forCommand = typeof spec.terminal === 'object' ? this.#openTerminal(spec.terminal) : this.#openPipes(spec);
    } catch (error) {
      this.closeCommandEnds();
      this.close();
      throw error;
    }
  }

  #open<End extends { close(): unknown }>(command: 'reads' | 'writes', wrap: (ours: Handle) => End): [End, Handle] {
    const { server, client } = openPipe(command);
    this.#commandEnds.push(client);
    const end = wrap(server);
    this.#hostEnds.push(end);
    return [end, client];
  }

  #openOutput(stream: StreamName): [PipeReader, Handle] {
    return this.#open('writes', (ours) => new PipeReader(ours, stream, this.#listener));
  }

  #openPipes({ stdin, stdout, stderr }: LaunchSpec): (Handle | null)[] {
    const handles = [stdin, stdout, stderr].map((mode, own) => {
      const fd = mode === 'inherit' ? own : mode;
      return typeof fd === 'number' && handleOf(fd) > 0 ? handleOf(fd) : null;
    });
    if (stdin === 'pipe') [this.stdin, handles[0]] = this.#open('reads', pipeWriter);
    if (stdout === 'pipe') [this.stdout, handles[1]] = this.#openOutput('stdout');
    if (stderr === 'pipe') [this.stderr, handles[2]] = this.#openOutput('stderr');
    if (stderr === 'merge') handles[2] = handles[1] ?? null;
    return handles;
  }

  #openTerminal(size: TerminalSize): Creation['streams'] {
    const [writer, input] = this.#open('reads', pipeWriter);
    const [reader, output] = this.#openOutput('stdout');
    const terminal = new PseudoConsole(size, input, output);
    this.#hostEnds.push(terminal);
    // The pipe stays open to the end: closing it would close the console on the command.
    this.stdin = { write: writer.write, close: () => void writer.write(END_OF_FILE_KEYS) };
    this.resize = (wanted) => terminal.resize(wanted);
    this.stdout = {
      pause: () => reader.pause(),
      resume: () => reader.resume(),
      close: () => reader.close(),
      finish: () => terminal.finish(reader),
    };
    return { pseudoConsole: terminal.handle };
  }

  closeCommandEnds(): void {
    for (const handle of this.#commandEnds.splice(0)) closeHandle(handle);
  }

  close(): void {
    for (const end of this.#hostEnds.splice(0)) end.close();
  }
}
