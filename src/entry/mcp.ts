// The `mcp` verb runs this, with its parsed flags as the one argument.

import { messageOf, Refusal } from '../base/errors.js';
import { say } from '../base/say.js';
import { EXIT } from '../lifecycle/exit-code.js';
import { serveMcp } from '../mcp/server.js';
import { startThreadPool } from '../os/files/async.js';
import { exitHost } from '../os/host/exit.js';
import { setEntryFolder } from '../os/host/installation.js';

setEntryFolder(__dirname);
startThreadPool();
serveMcp(JSON.parse(process.argv[2] ?? ''), say).then(exitHost, (error: unknown) => {
  say(messageOf(error));
  exitHost(error instanceof Refusal ? EXIT.refused : EXIT.executionFailed);
});
