/** Node prints a warning at a signal's eleventh listener, so all the calls that share a signal share one. */
const waiting = new WeakMap<AbortSignal, Set<() => void>>();

function notify(this: AbortSignal): void {
  for (const callback of waiting.get(this) ?? []) callback();
}

/** Calls back when the signal aborts, unless it already has. Returns a function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, callback: () => void): () => void {
  if (signal === undefined) return () => {};
  const callbacks = waiting.get(signal) ?? new Set();
  waiting.set(signal, callbacks.add(callback));
  if (callbacks.size === 1) signal.addEventListener('abort', notify);
  return () => {
    callbacks.delete(callback);
    if (callbacks.size === 0) signal.removeEventListener('abort', notify);
  };
}

/** Rejects with the signal's reason as soon as it aborts. The work is left to itself. */
export function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => reject(signal?.reason));
    work.then(resolve, reject).finally(stopListening);
    signal?.throwIfAborted();
  });
}
