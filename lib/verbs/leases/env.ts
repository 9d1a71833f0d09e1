import { resolve } from 'node:path';
import { isSandboxRoute } from '../../access/sockets/sandbox-route.js';
import { undoingVariables } from '../../base/confined-env.js';
import type { Environment } from '../../base/programs.js';
import { boolean, oneOf } from '../../base/readers.js';
import { ownerBehindSocket } from '../../confine/gate/lease-sockets.js';
import { SHELL_NAMES } from '../../confine/shell-hook.js';
import { shellVariables } from '../../confine/shell-variables.js';
import { withoutLeaseVariables } from '../../confine/variables.js';
import { resolveNamedOwner } from '../../lease/selection.js';
import { option, WHICH_LEASE } from '../fields.js';
import { hostVerb } from '../verb.js';
import { exportLines, fishLines } from './export-lines.js';
import { METRO } from './metro-option.js';

export const env = hostVerb({
  summary: "Print the variables that keep a shell's commands to this worktree's device, from lease to lease",
  examples: ['eval "$(device-lease env)"', 'eval "$(device-lease env --off)"'],
  input: {
    off: option(boolean, 'Undo them, as for Android Studio or managed devices'),
    shell: option(oneOf(SHELL_NAMES), 'Whose syntax to print: fish, or that of bash and zsh (default)'),
    metro: METRO,
    owner: WHICH_LEASE.owner,
    as: WHICH_LEASE.as,
  },
  acts: true,
  async run({ off, shell: _, metro, ...who }, call): Promise<Environment> {
    if (off) return { ...withoutLeaseVariables(call.env), ...undoingVariables(call.env) };
    // The agent's shell file has set them, and nothing can be written from there.
    if (isSandboxRoute(call.env)) return {};
    const socket = call.env.MOBILE_DEVICE_SOCKET;
    const owner = socket
      ? ownerBehindSocket(resolve(call.cwd, socket))
      : resolveNamedOwner(call.context, who);
    return shellVariables(call.context, owner, metro);
  },
  json: (variables): Record<string, string | null> =>
    Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, value ?? null])),
  text: (variables, { shell }) => (shell === 'fish' ? fishLines : exportLines)(variables),
  // A failure prints `false`, so that `eval "$(…)"` fails too.
  onFailure: { output: 'false' },
});
