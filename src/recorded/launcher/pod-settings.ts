// The options of a run on Kubernetes, checked before anything is asked of the cluster.
import { readFileSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { messageOf, Refusal, refuse, spell } from '../../base/errors.js';
import type { POD } from '../../options/remote.js';
import type { Checked } from '../../options/table.js';

const TIMEOUT_MS = 5 * 60 * 1000;
const IDLE_MS = 12 * 60 * 60 * 1000;

const absent = (why: string) => z.never(why).optional();
const security = z.looseObject({ runAsUser: z.number().nullable().optional() }).optional();
const ONLY_IDLES = 'leave it out, since the Pod only idles and is sent its work';

/** Only what runhold reads or must set. The API server checks the rest. */
const TEMPLATE = z.strictObject({
  apiVersion: z.literal('v1').optional(),
  kind: z.literal('Pod').optional(),
  metadata: z.looseObject({ labels: z.record(z.string(), z.string()).optional() }).optional(),
  spec: z
    .looseObject({
      restartPolicy: z.literal('Never', 'leave it out, since a host that restarts has lost its run').optional(),
      serviceAccountName: z.string().optional(),
      securityContext: security,
      tolerations: z.array(z.looseObject({ key: z.string().optional() })).optional(),
      containers: z
        .tuple(
          [
            z.looseObject({
              image: z.string().optional(),
              command: absent(ONLY_IDLES),
              args: absent(ONLY_IDLES),
              env: z.array(z.looseObject({ name: z.string() })).optional(),
              securityContext: security,
            }),
          ],
          z.looseObject({}),
        )
        .optional(),
    })
    .optional(),
});

type Loose<Known> = Known & Record<string, unknown>;
type Security = Loose<{ runAsUser?: number | null }>;
type Container = Loose<{ image?: string; env?: Loose<{ name: string }>[]; securityContext?: Security }>;

/** It is not inferred from `TEMPLATE`, since the published types cannot name zod. */
interface Template {
  metadata?: Loose<{ labels?: Record<string, string> }>;
  spec?: Loose<{
    serviceAccountName?: string;
    securityContext?: Security;
    tolerations?: Loose<{ key?: string }>[];
    containers?: [Container, ...Record<string, unknown>[]];
  }>;
}

export interface PodSettings {
  readonly image: string;
  readonly template: Template;
  readonly timeoutMs: number;
  readonly idleMs: number;
  /** `KUBECONFIG` with absolute paths, or null if it is not set. */
  readonly kubeconfig: string | null;
}

function readTemplate(path: string): PodSettings['template'] {
  try {
    // Kubernetes reads YAML 1.1, in which 0644 is octal.
    const { data, error } = TEMPLATE.safeParse(parse(readFileSync(path, 'utf8'), { version: '1.1' }));
    if (data) return data;
    throw new Error(error.issues.map((issue) => `${issue.path.join('.') || 'a Pod'}: ${issue.message}`).join('; '));
  } catch (error) {
    return refuse('podTemplate', path, messageOf(error).split('\n', 1)[0] as string);
  }
}

export function podSettings({ image: named, podTemplate, podTimeout, podIdle }: Checked<typeof POD>): PodSettings {
  const template = podTemplate === undefined ? {} : readTemplate(podTemplate);
  const image = named ?? template.spec?.containers?.[0].image;
  if (!image) throw new Refusal(`a Pod needs ${spell('image')}: name one that has Node 20 or later, such as node:22`);
  const files = (process.env.KUBECONFIG ?? '').split(delimiter).filter((file) => file !== '');
  const kubeconfig = files.map((file) => resolve(file)).join(delimiter) || null;
  return { image, template, timeoutMs: podTimeout ?? TIMEOUT_MS, idleMs: podIdle ?? IDLE_MS, kubeconfig };
}
