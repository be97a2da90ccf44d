/** These have an application's executable act as the runtime inside it, and keep that from calling home. */
const PLAIN_RUNTIME = { ELECTRON_RUN_AS_NODE: '1', BUN_BE_BUN: '1', DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' };

/** These would slow or alter a runtime. */
const RUNTIME_SETTINGS = /^(NODE_|BUN_(OPTIONS|INSPECT)|DENO_(V8_FLAGS|COVERAGE_DIR|EXTRA_STDIO_FDS)$)/i;

/** The variables for one of runhold's own programs. */
export function forOwnProgram(
  variables: Iterable<readonly [name: string, value: string | undefined]>,
): Record<string, string | undefined> {
  return { ...Object.fromEntries([...variables].filter(([name]) => !RUNTIME_SETTINGS.test(name))), ...PLAIN_RUNTIME };
}
