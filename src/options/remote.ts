// The options of a run on another machine.
import { refuse } from '../base/errors.js';
import { type Given, pickOptions, type Table } from './table.js';
import * as is from './values.js';

/** Each has a driver in remote/drivers/. */
export const ENGINES = ['ssh', 'k8s'] as const;
export type Engine = (typeof ENGINES)[number];

/** A password has no place in these, since an address is published. Nor may a name be taken for a flag. */
const ADDRESSES: Record<Engine, { readonly regex: RegExp; readonly form: string }> = {
  ssh: {
    regex: /^ssh:\/\/(?:\w[\w.-]*@)?(?:\w[\w.-]*|\[[\da-f:.]+\])(?::\d{1,5})?$/i,
    form: 'ssh://[user@]host[:port]',
  },
  // A context's name may hold slashes and colons, as Amazon's do. With none, it is the current one.
  k8s: { regex: /^k8s:\/\/[^\p{Cc}]*\/[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?$/u, form: 'k8s://[context]/namespace' },
};

export const engineOf = (address: string): Engine => address.split(':', 1)[0] as Engine;

export const address: typeof is.text = {
  kind: 'text',
  placeholder: 'address',
  once: true,
  parse(name, value) {
    const text = is.text.parse(name, value);
    if (ENGINES.includes(engineOf(text)) && ADDRESSES[engineOf(text)].regex.test(text)) return text;
    const forms = ENGINES.map((engine) => ADDRESSES[engine].form);
    return refuse(name, text.replace(/(\/\/[^:@]*):.*@/, '$1:...@'), `give ${forms.join(' or ')}`);
  },
};

const paths = is.oneOrList({ ...is.path('file'), placeholder: 'path' });

export const POD = {
  /** With `on: 'k8s://...'`: the Pod's image, which needs `sh` and Node 20 or later. */
  image: {
    type: is.matching('image', /^\S+$/, "give an image's name, such as node:22"),
    help: "with --on k8s://: the Pod's image, which needs Node",
    tools: { run: '' },
  },
  /** A file with part of a Pod's manifest, for resources, node selection and the like. */
  podTemplate: { type: is.path('file'), help: "with --on k8s://: part of a Pod's manifest, as YAML or JSON" },
  /** How long a Pod may take to be scheduled, pulled and started. Default: 5m. */
  podTimeout: { type: is.timeLimit, help: 'with --on k8s://: how long a Pod may take to start (default: 5m)' },
  /** A Pod that has been out of contact for this long stops its run and ends. Default: 12h. */
  podIdle: { type: is.timeLimit, help: 'with --on k8s://: a Pod ends after this long out of contact (default: 12h)' },
} satisfies Table;

export const REMOTE = {
  /** Runs it on another machine, such as `ssh://builder`, in a copy of the git repository's files. */
  on: {
    type: address,
    help: 'run it on another machine, such as ssh://builder, in a copy of this repository',
    tools: { run: 'Run on ssh://host or k8s://context/namespace, in a copy of the repository' },
  },
  /** With `on`: files or folders to send beside those that git tracks or does not ignore. */
  send: { type: paths, help: 'with --on: send this file or folder too, though git ignores it' },
  /** With `on`: variables whose values here the command gets there. `env` and `secretEnv` travel too. */
  sendEnv: { type: is.variableNames, help: 'with --on: give the command this variable, with its value here' },
  /** With `on`: shell text that runs once on each host, before the work. */
  setup: { type: { ...is.text, placeholder: 'script' }, help: 'with --on: shell text to run first, once on each host' },
  /** With `on`: files or folders that are brought back at the end, to the same paths here. */
  fetch: { type: paths, help: 'with --on: bring this file or folder back at the end' },
  ...POD,
} satisfies Table;

export interface RemoteOptions extends Given<typeof REMOTE> {}

/** Whether any of these options is given. */
export const isRemote = (given: RemoteOptions): boolean => Object.keys(pickOptions(REMOTE, given)).length > 0;
