// What a launcher checks and decides for work on several other machines.
import { Refusal, refuse, spell } from '../../base/errors.js';
import { engineOf, POD, REMOTE } from '../../options/remote.js';
import { HOSTS, type HostsOptions } from '../../options/spread.js';
import { omitOptions, pickOptions, readOptions } from '../../options/table.js';
import type { RemoteRecord } from '../../store/run/manifest.js';
import { planRemote, type RemoteSpec } from './remote-spec.js';

/** Undefined for work on this machine. `given` has only options that need `on`. */
export function planHosts(given: HostsOptions, directory: string): RemoteSpec[] | undefined {
  const { on: addresses } = readOptions(HOSTS, given);
  if (addresses === undefined) {
    const [stray] = Object.keys(given);
    if (stray !== undefined) throw new Refusal(`${spell(stray)} needs ${spell('on')}`);
    return undefined;
  }
  if (addresses.length === 0) refuse('on', addresses, 'give at least one address');
  const hasPods = addresses.some((on) => engineOf(on) === 'k8s');
  return addresses.map((on, place) => {
    if (addresses.indexOf(on) < place) refuse('on', on, 'give each address once');
    const options = pickOptions(REMOTE, { ...given, on });
    return planRemote(hasPods && engineOf(on) !== 'k8s' ? omitOptions(POD, options) : options, directory);
  });
}

export const recordOfHosts = (hosts: readonly RemoteSpec[]): RemoteRecord => ({
  engine: [...new Set(hosts.map(({ on }) => engineOf(on)))].join(', '),
  host: hosts.map(({ on }) => on).join(', '),
});
