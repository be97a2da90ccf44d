import { setEntryFolder } from '../os/host/installation.js';
import { bindEarlyInWorker } from '../os/libc.js';

setEntryFolder(__dirname);
bindEarlyInWorker();

export * from '../api/batches.js';
export * from '../api/foreground.js';
export * from '../api/recorded.js';
export * from '../api/suites.js';
