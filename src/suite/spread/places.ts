// Where shards run: which place is free, and which host stands behind it.
import { engineOf } from '../../options/remote.js';
import { DRIVERS } from '../../remote/drivers/drivers.js';
import type { LentHost } from '../../remote/lent-host.js';
import type { SpreadPlan } from './plan.js';

/** One address, or for a later supervisor one host. */
export interface Place {
  /** How many more shards it can take now. */
  room: number;
  running: number;
  /** Present if a host can be borrowed there. */
  readonly spec?: SpreadPlan['hosts'][number];
  /** Its shards share one host. Otherwise each borrows its own. */
  readonly isShared: boolean;
  lending?: Promise<LentHost>;
  host?: LentHost;
  /** A host could not be borrowed there, and that has been said. */
  hasFailed?: boolean;
}

export const placeAt = (spec: SpreadPlan['hosts'][number]): Place => ({
  ...{ room: spec.atOnce, running: 0 },
  ...{ spec, isShared: DRIVERS[engineOf(spec.on)].keepsFiles },
});

export const placeOn = (host: LentHost, room: number): Place => ({
  ...{ room, running: 0, isShared: true },
  ...{ host, lending: Promise.resolve(host) },
});

/** Its host is gone. The address may lead to a new one by now. */
export function vacate(place: Place): void {
  [place.host, place.lending] = [undefined, undefined];
  if (place.spec === undefined) place.room = Number.NEGATIVE_INFINITY;
}

/** The least busy of those that have room and are in contact. */
export function freePlace(places: readonly Place[]): Place | undefined {
  let best: Place | undefined;
  for (const place of places) {
    if (place.host?.contact.isGone) vacate(place);
    if (place.room > 0 && place.host?.contact.trouble === undefined && place.running < (best?.running ?? Infinity))
      best = place;
  }
  return best;
}
