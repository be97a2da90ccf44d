import { existsSync, realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import * as z from 'zod/v4';
import type { Work } from '../../api/internal/launch.js';
import type { Place } from '../../api/internal/serving/starter.js';
import { suiteWork } from '../../api/internal/suite.js';
import { refuse } from '../../base/errors.js';
import { RECORD } from '../../options/recording.js';
import { SUITE } from '../../options/suite.js';
import * as fields from '../fields.js';
import { fieldsOf, optionsOf } from '../options.js';
import { defineTool, EXECUTES } from '../tool.js';
import { unattended } from '../unattended.js';
import { untilEnded } from './starting.js';

const WAIT_SECONDS = 10;

export const runSuiteTool = defineTool({
  name: 'run_suite',
  title: 'Run a suite',
  description:
    'Run a runhold suite: start its services, run its scenarios, report, and tear down. Returns the verdict, ' +
    'or after waitSeconds the id to wait on. Other fields are as in run.',
  input: {
    path: z.string().min(1).describe('A suite file, or a directory of *.runhold.yaml'),
    ...fieldsOf(SUITE, 'run_suite'),
    ...fieldsOf(RECORD, 'run_suite'),
    waitSeconds: fields.waitSeconds(`Default ${WAIT_SECONDS}`),
    lifetime: fields.lifetime.describe('Default: detached with waitSeconds 0 or keepEnvironment, else host'),
  },
  output: fields.startOutput,
  annotations: EXECUTES,
  async handle(args, call) {
    const { path, keepEnvironment, waitSeconds = WAIT_SECONDS } = args;
    const settings = optionsOf(SUITE, 'run_suite', args);

    function work(place: Place): Promise<Work> {
      const given = resolve(place.cwd, path);
      // A suite's commands start beside its file.
      if (!call.workspace.contains(existsSync(given) ? realpathSync.native(given) : given)) {
        refuse('path', path, 'it resolves outside the workspace');
      }
      return suiteWork(relative(place.cwd, given) || '.', { ...settings, ...unattended(place) });
    }

    const detachedByDefault = waitSeconds === 0 || Boolean(keepEnvironment);
    const started = await call.starter.start(args, { kind: 'suite', detachedByDefault, work }, call.signal);
    return untilEnded(started, call, waitSeconds, true);
  },
});
