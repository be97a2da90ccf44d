// Default variables that keep a command from waiting in a pager, an editor or a prompt that the model cannot see.
import type { Place } from '../api/internal/serving/starter.js';

type Variables = NonNullable<Place['env']>;

/** On Windows only git, which brings its own shell, can run `cat`, `false` or `vi`. */
const IS_WINDOWS = process.platform === 'win32';
const PAGERS = ['PAGER', 'GIT_PAGER', 'MANPAGER', 'GH_PAGER', 'AWS_PAGER', 'SYSTEMD_PAGER'];
const EDITORS = ['VISUAL', 'EDITOR', 'GIT_EDITOR'];
const GENERAL = ['PAGER', 'VISUAL', 'EDITOR'];

/**
 * The script that git gets for an editor. Where git has prepared a message for a merge, a conflict or a
 * squash, that is taken. Any other edit fails, since a rebase or an amend would report success with nothing changed.
 */
const NO_EDITOR_SCRIPT = [
  'case $1 in *MERGE_MSG|*COMMIT_EDITMSG)',
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is the shell's
  'for file in MERGE_MSG SQUASH_MSG rebase-merge/message-squash; do [ -e "${1%/*}/$file" ] &&',
  '{ echo >&2 "runhold: no editor without pty, so git takes its own message"; exit; }; done; esac;',
  'echo >&2 "runhold: no editor without pty: give pty, -m or --no-edit, or set GIT_EDITOR (to true for no change)";',
  'exit 1',
].join(' ');
/** Git quotes its editor in full when that fails, so the script is in a variable of its own. */
// biome-ignore lint/suspicious/noTemplateCurlyInString: it is the shell's
const NO_GIT_EDITOR = 'sh -c "${RUNHOLD_NO_EDITOR:?}" sh';
const NO_PROMPTS = {
  RUNHOLD_NO_EDITOR: NO_EDITOR_SCRIPT,
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  GH_PROMPT_DISABLED: '1',
  DEBIAN_FRONTEND: 'noninteractive',
};

/** A caller's own `PAGER`, `VISUAL` or `EDITOR` is meant for every program, so no narrower default may outrank it. */
function group(names: readonly string[], given: Variables, byDefault: string, forGit = byDefault): Variables {
  const chosen = names.find((name) => GENERAL.includes(name) && given[name] !== undefined);
  if (chosen) return Object.fromEntries(names.map((name) => [name, given[chosen]]));
  const settable = names.filter((name) => !IS_WINDOWS || name.startsWith('GIT_'));
  return Object.fromEntries(settable.map((name) => [name, name.startsWith('GIT_') ? forGit : byDefault]));
}

/** A terminal shows an editor and a prompt, as long as the editor is not one with a window of its own. */
export function unattended(place: Place, hasTerminal = false): Place {
  const { env = {} } = place;
  const editors = hasTerminal ? group(EDITORS, env, 'vi') : group(EDITORS, env, 'false', NO_GIT_EDITOR);
  return { ...place, env: { ...group(PAGERS, env, 'cat'), ...editors, ...(!hasTerminal && NO_PROMPTS), ...env } };
}
