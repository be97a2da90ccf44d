// A frame is two lengths of four bytes, then that much JSON, then that many raw bytes.

const PREFIX_BYTES = 8;
/** The listing of a workspace is the largest, at about 150 bytes a file. */
const MAX_FRAME_BYTES = 256 * 1024 * 1024;
export const NO_BYTES: Buffer = Buffer.alloc(0);

export function encodeFrame(head: object, body: Buffer = NO_BYTES): Buffer {
  const json = Buffer.from(JSON.stringify(head));
  const prefix = Buffer.allocUnsafe(PREFIX_BYTES);
  prefix.writeUInt32BE(body.length, prefix.writeUInt32BE(json.length));
  return Buffer.concat([prefix, json, body]);
}

/** Returns the function that takes the bytes as they come. That throws on bytes that are no frame. */
export function frameReader<Head>(onFrame: (head: Head, body: Buffer) => void): (bytes: Buffer) => void {
  let held: Buffer[] = [];
  let size = 0;
  let needed = PREFIX_BYTES;
  return (bytes) => {
    held.push(bytes);
    size += bytes.length;
    if (size < needed) return;
    let rest = held.length === 1 ? bytes : Buffer.concat(held);
    for (needed = PREFIX_BYTES; rest.length >= PREFIX_BYTES; needed = PREFIX_BYTES) {
      const bodyStart = PREFIX_BYTES + rest.readUInt32BE(0);
      needed = bodyStart + rest.readUInt32BE(4);
      if (needed > MAX_FRAME_BYTES) throw new Error('something other than runhold wrote to the channel');
      if (rest.length < needed) break;
      onFrame(JSON.parse(rest.toString('utf8', PREFIX_BYTES, bodyStart)), rest.subarray(bodyStart, needed));
      rest = rest.subarray(needed);
    }
    held = [rest];
    size = rest.length;
  };
}
