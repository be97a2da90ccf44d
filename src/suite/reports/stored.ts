// The data that the reports are made from, as a recorded suite stores it.
import type { SuiteSummary } from '../result.js';

export const SUMMARY_FILE = 'summary.json';

export interface StoredSummary extends SuiteSummary {
  readonly v: 1;
}

export function renderSummary(summary: SuiteSummary): string {
  // The path that the user gave may be absolute, and this file is for publication.
  const unparsed = summary.unparsed.map((file) => ({ ...file, path: file.name }));
  return `${JSON.stringify({ v: 1, ...summary, unparsed } satisfies StoredSummary)}\n`;
}
