// What a suite or a stack adds to its manifest.
import type { Verdict } from '../../lifecycle/outcome.js';
import type { Gates } from '../../lifecycle/suite-verdict.js';
import type { Shard } from '../../options/suite.js';
import type { Position } from '../../output/log/format.js';
import type { ServiceStatus } from './service-status.js';

export interface Resource {
  readonly name: string;
  /** `dependency` when another service depends on it. */
  readonly role: 'service' | 'dependency';
  readonly kind: 'process' | 'container';
  readonly image: string | null;
  /** Host ports, on 127.0.0.1. */
  readonly ports: Readonly<Record<string, number>>;
}

export interface ServiceLogEntry {
  readonly name: string;
  readonly environment: number;
  /** Within the run's directory: a log folder, or in a run of 0.1.0 one file of lines. */
  readonly file: string;
  /** The length of each stream, once the log has ended. */
  readonly logBytes?: Position;
}

/** Which engine holds a run's containers. It names no endpoint and no path. */
export interface Engine {
  readonly runtime: 'docker' | 'podman';
  readonly runtimeId: string;
}

export interface StackFields extends Pick<SuiteFields, 'containers' | 'serviceLogs' | 'services'> {
  /** When the first `up` had its answer, ready or not. */
  readonly broughtUpAt?: string;
}

/** Which share of a suite a run is. The shards of one whole have the same `count` and hashes. */
export interface ShardRecord extends Shard {
  /** Of what the suite's files say, however they are laid out and wherever they are. */
  readonly sourceHash: string;
  /** Of which scenarios were selected, and which shard each was dealt to. */
  readonly selectionHash: string;
}

export interface SuiteFields {
  readonly scenarioCount?: number;
  readonly gates?: Gates;
  /** Of the environments that were up when the latest became ready. */
  readonly resources?: readonly Resource[];
  /** Written before the first container exists. */
  readonly containers?: Engine;
  readonly keptUntil?: string;
  /** From the time that it is kept. */
  readonly services?: readonly ServiceStatus[];
  readonly serviceLogs?: readonly ServiceLogEntry[];
}

/** What `status` and `wait` show. It is bounded: every scenario is in the events and the reports. */
export interface SuiteReport {
  readonly summary: string;
  readonly notPassed: readonly {
    readonly id: string;
    readonly name: string;
    readonly file: string;
    readonly verdict: Verdict;
    readonly message?: string;
  }[];
  readonly errors: readonly { readonly stage: 'suite'; readonly message: string }[];
}
