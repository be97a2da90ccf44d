// While a program reads its terminal by lines, the kernel keeps only so much of one line and silently drops the rest.
// In the middle of a line, the end-of-file key hands over what has been typed, and the program never sees the key.
import { END_OF_FILE_KEY, LINE_ENDS } from '../../line-keys.js';
import type { InputPipe } from '../../types.js';
import { readsByLines } from './pty.js';

const HAND_OVER = Uint8Array.of(END_OF_FILE_KEY);
/** A little under what the kernel keeps: 4,095 bytes on Linux, and 1,022 on macOS. */
const MOST_LINE_BYTES = process.platform === 'linux' ? 4000 : 960;

/** After any other byte, such as a backspace, the line may be empty, and then the key would end the input. */
const isText = (byte: number): boolean => byte >= 0x20 && byte !== 0x7f;

/** The input of the terminal whose master is `fd`, with lines of any length. */
export function terminalInput(fd: number, writer: InputPipe): InputPipe {
  let lineBytes = 0;
  let last = 0;

  async function write(bytes: Uint8Array): Promise<boolean> {
    let start = 0;
    for (let at = 0; at < bytes.length; at++) {
      const byte = bytes[at] as number;
      if (LINE_ENDS.includes(byte)) lineBytes = 0;
      else if (++lineBytes > MOST_LINE_BYTES && isText(last)) {
        // The mode is asked after the write, which may have waited for the program.
        if (at > start && !(await writer.write(bytes.subarray(start, at)))) return false;
        if (readsByLines(fd) && !(await writer.write(HAND_OVER))) return false;
        start = at;
        lineBytes = 1;
      }
      last = byte;
    }
    return writer.write(bytes.subarray(start));
  }

  function close(): void {
    lineBytes = 0;
    void writer.write(HAND_OVER);
  }

  return { write, close };
}
