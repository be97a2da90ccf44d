import { relative, sep } from 'node:path';
import { WorkspaceRuns } from '../api/internal/serving/workspace.js';

/** The server's runs, and its paths as a result shows them. */
export class Workspace extends WorkspaceRuns {
  relative(path: string): string {
    return relative(this.path, path).replaceAll(sep, '/') || '.';
  }

  /** One of runhold's own messages, with the paths in it made relative. A command's output is never changed. */
  shorten(message: string): string {
    if (this.path.endsWith(sep)) return message;
    const spellings = new Set([this.path, JSON.stringify(this.path).slice(1, -1)]);
    const literal = [...spellings].map((path) => path.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')).join('|');
    const paths = new RegExp(`(?<![\\w./-])(?:${literal})(?:([\\\\/]+)|(?![\\w.-]))`, 'g');
    return message.replace(paths, (_, separator) => (separator ? '' : '.'));
  }
}
