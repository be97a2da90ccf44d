import { platform } from '../../os/platform.js';
import type { Root } from './layout.js';
import { prepareRoot, randomFile, unusableRoot } from './root.js';

/** Tells requests apart, secrets and all. Without the root's key, which is never shown, no guess can be tested on it. */
export async function keyedHash(root: Root, text: string): Promise<string> {
  try {
    await prepareRoot(root, platform.randomHex);
    const key = await randomFile(root, 'hashKey', platform.randomHex);
    // Loaded here, so that the MCP server does not pay for it at its start.
    const { createHmac }: typeof import('node:crypto') = require('node:crypto');
    return createHmac('sha256', key).update(text).digest('base64url');
  } catch (error) {
    throw unusableRoot(root.path, error);
  }
}
