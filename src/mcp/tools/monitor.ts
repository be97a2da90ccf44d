import * as z from 'zod/v4';
import type { Work } from '../../api/internal/launch.js';
import type { Place } from '../../api/internal/serving/starter.js';
import { readStatus } from '../../api/internal/status.js';
import { Refusal, spell } from '../../base/errors.js';
import { COMMAND } from '../../options/command.js';
import { MONITOR, RECORD, WATCH } from '../../options/recording.js';
import { omitOptions } from '../../options/table.js';
import { newsOf } from '../answers/news.js';
import { waitHint } from '../answers/run-answer.js';
import * as fields from '../fields.js';
import { fieldsOf, optionsOf } from '../options.js';
import { defineTool, EXECUTES } from '../tool.js';
import { unattended } from '../unattended.js';
import { commandOf, streamsOf, withStart } from './starting.js';

export const monitorTool = defineTool({
  name: 'monitor',
  title: 'Monitor output',
  description:
    'Be told of matching lines of a command, or of an existing run: as <task-notification> on later results, ' +
    'or through wait. Returns at once. Other fields are as in run.',
  input: {
    ...fields.commandInput,
    run: z.string().optional().describe('Instead of command: a run to watch'),
    ...fieldsOf(WATCH, 'monitor'),
    ...fieldsOf(MONITOR, 'monitor'),
    ...fieldsOf(COMMAND, 'monitor'),
    ...fieldsOf(RECORD, 'monitor'),
    separateStreams: fields.separateStreams,
    lifetime: fields.lifetime,
  },
  output: fields.startOutput,
  annotations: EXECUTES,
  async handle(args, call) {
    const { starter, workspace, signal } = call;
    const settings = optionsOf(MONITOR, 'monitor', args);
    const options = optionsOf(COMMAND, 'monitor', args);

    function work(place: Place): Work {
      if (args.run === undefined) {
        if ((args.command ?? args.argv) === undefined) throw new Refusal('give one of command, argv and run');
        if (args.cursor !== undefined) throw new Refusal('cursor goes with run: leave it out');
        const { file, words, shell } = commandOf(args, call);
        return {
          kind: 'monitor',
          source: {
            file,
            args: words,
            options: { ...options, ...streamsOf(args), ...unattended(place, Boolean(args.pty)), shell },
          },
          options: settings,
        };
      }
      const forCommand = { command: args.command, argv: args.argv, ...omitOptions(WATCH, options) };
      const stray = Object.entries(forCommand).find(([, value]) => value !== undefined)?.[0];
      if (stray) throw new Refusal(`a monitor of a run starts no command: leave out ${spell(stray)}`);
      return {
        kind: 'monitor',
        source: { ...optionsOf(WATCH, 'monitor', args), run: workspace.findTarget(args.run) },
        options: settings,
      };
    }

    const started = await starter.start(args, { kind: 'monitor', work }, signal);
    const status = readStatus(started.run);
    const news = newsOf({ run: started.run, observed: 0 }, status);
    return {
      told: [news.told],
      render: (room) => withStart(waitHint([news.render(room)]), started, status),
    };
  },
});
