import { platform } from '../os/platform.js';

let stamp = { second: -1, text: '' };

/** The UTC second and 64 random bits: `20270101t101530z-3f9a1c07be42d9e1`. */
export function mintRunId(): string {
  const second = Math.floor(Date.now() / 1000);
  if (second !== stamp.second) {
    stamp = { second, text: new Date(second * 1000).toISOString().slice(0, 19).replace(/[-:]/g, '').toLowerCase() };
  }
  return `${stamp.text}z-${platform.randomHex(8)}`;
}
