import type { Recording } from '../recorded/supervisor/recording.js';
import { StackContext } from '../stack/context.js';

/** What a batch's jobs share, as the steps of a suite do. */
export const batchContext = (
  recording: Recording,
  isDedicated: boolean,
  halt: AbortSignal,
  print: (text: string) => void,
): StackContext =>
  new StackContext(
    { cwd: '.', secretVariables: [], notSecret: [], keepsLogs: false },
    {
      ...{ id: recording.run.id, secrets: recording.secrets, printer: { print }, isDedicated, recording },
      emit: (type, fields) => recording.events.emit(type, fields),
    },
    halt,
    () => {},
  );
