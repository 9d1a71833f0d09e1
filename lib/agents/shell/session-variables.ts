/**
 * Leaves a session's variables where the shell file finds them. The hook does this before each command, outside any
 * sandbox. Its own environment is not the shell's, which has been through the user's profile, so the lines add to what
 * the shell has, as `device-lease env` would have done there.
 */
import { realpathSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { metroPortForShell } from '../../acquire/metro/choose.js';
import { kindOfAgent } from '../../base/agent-variables.js';
import { unconfined } from '../../base/confined-env.js';
import { type Environment, isShimFolder } from '../../base/programs.js';
import { quote } from '../../base/text.js';
import { worktreeOf } from '../../base/worktree.js';
import { isGateServed } from '../../confine/gate/keeper-record.js';
import { ensureGate, type GatePlace } from '../../confine/gate/places.js';
import { lastingFolder } from '../../confine/lasting-files.js';
import { variablesBehind } from '../../confine/shell-variables.js';
import { LAUNCHER_SHIMS } from '../../confine/shims/names.js';
import type { Context } from '../../lease/context.js';
import { acquiredLeases } from '../../lease/rules/reach.js';
import { resolveNamedOwner } from '../../lease/selection.js';
import { preview } from '../../lease/transact.js';
import { CLIENT_DAEMONS } from '../../processes/client-daemons.js';
import { sandboxLines } from './sandbox-lines.js';
import { sessionsFolder, VARIABLES_FILE, writeIfChanged } from './shell-file.js';

const ADDED_TO = ['NODE_OPTIONS', 'BUN_OPTIONS', 'GRADLE_OPTS', 'JAVA_OPTS'];
const DEFAULTS = ['ANDROID_HOME', 'ADB_INSTALL_DEFAULT_INCREMENTAL'];

/** `context` has the command's folder. Most sessions never use a device, so a keeper is started only where one is needed. */
export async function prepareSession(
  given: Context,
  agent: string,
  needsKeeper: boolean,
): Promise<{ gate: GatePlace; file: string }> {
  const context = { ...given, env: { ...given.env, MOBILE_DEVICE_AGENT: agent } };
  const name = { owner: resolveNamedOwner(context, {}), slot: 0 };
  let gate = await ensureGate(context.env, name);
  const hasLease = async (): Promise<boolean> =>
    acquiredLeases((await preview(context.registry)).state, name.owner).length > 0;
  if (needsKeeper || (!isGateServed(gate) && (await hasLease())))
    gate = await (await import('../../confine/gate/reach.js')).startKeeper(context, name);
  // Codex does not tell a hook where a command runs, and its thread has one lease in every folder.
  const worktree = kindOfAgent(agent) === 'codex' ? '' : worktreeOf(realpathSync.native(context.cwd));
  const metroPort = await metroPortForShell(context, name.owner);
  const file = join(sessionsFolder(context.env), agent, worktree, VARIABLES_FILE);
  writeIfChanged(file, linesFor(context, gate, metroPort));
  return { gate, file };
}

function linesFor(context: Context, gate: GatePlace, metroPort?: number): string {
  const env = {
    ...unconfined(context.env),
    ...Object.fromEntries(ADDED_TO.map((name) => [name, undefined])),
  };
  const { PATH = '', ...variables } = variablesBehind({ ...context, env }, gate, metroPort);
  const lines = Object.entries(variables).flatMap(([name, value]) => {
    if (ADDED_TO.includes(name)) return value ? addingLine(name, value) : [];
    if (value === undefined) return `unset ${name}`;
    if (DEFAULTS.includes(name)) return `[ -n "\${${name}-}" ] || export ${name}=${quote(value)}`;
    const line = `export ${name}=${quote(value)}`;
    // A port that the user's profile has chosen is kept, and one from the worktrees' range is not.
    if (name === 'RCT_METRO_PORT') return `case \${${name}-} in '' | 20[1-9]?? | 21???) ${line} ;; esac`;
    // A folder that the user's profile has chosen is kept, and one of another gate is not.
    return CLIENT_DAEMONS.some(({ variable, others = {} }) => name === variable || name in others)
      ? `case \${${name}-} in '' | */lease-????????/* | */gates-*/tools/*) ${line} ;; esac`
      : line;
  });
  return [
    // A command that has left this gate on purpose, as with `env --off`, stays away in its scripts too.
    `case $only_gate in '' | ${quote(gate.folder)}) ;; *) return 0 ;; esac`,
    // A gate that was moved or forgotten may have left its port to another.
    `local port=; [ -f ${quote(join(gate.folder, 'port'))} ] || return 1`,
    `read -r port <${quote(join(gate.folder, 'port'))} || :; [ "$port" = ${gate.port} ] || return 1`,
    ...lines,
    ...pathLines(PATH.split(delimiter).filter(isShimFolder), variables, env),
    ...sandboxLines(gate),
    'return 0\n',
  ].join('\n');
}

function addingLine(name: string, value: string): string {
  return `case \${${name}-} in *${quote(value)}*) ;; *) export ${name}="\${${name}:+$${name} }"${quote(value)} ;; esac`;
}

/** Puts the shims first. A program that only the user's profile puts on PATH gets its shim too. */
function pathLines(shims: string[], variables: Environment, env: Environment): string[] {
  const folder = join(lastingFolder(env), 'shims');
  const unseen = [
    'adb',
    'axe',
    'idb',
    ...LAUNCHER_SHIMS,
    ...(variables.MOBILE_DEVICE_PRELOAD ? ['node'] : []),
  ].filter((name) => !shims.some((shim) => shim.endsWith(`/${name}.lease`)));
  return [
    `local rest="$PATH:" own= each= name= shims=${quote(shims.map((shim) => `${shim}:`).join(''))}`,
    'while [ -n "$rest" ]; do',
    `  each=\${rest%%:*}; rest=\${rest#*:}`,
    '  case $each in */shims/*.lease) ;; *) own=$own:$each ;; esac',
    'done',
    `PATH=\${own#:}`,
    `for name in ${unseen.join(' ')}; do`,
    '  command -v "$name" >/dev/null 2>&1 || continue',
    // Old SDKs are found by their own `android`.
    '  case $name in android) case $(command -v android) in */tools/android) continue ;; esac ;; esac',
    `  shims=$shims${quote(folder)}/$name.lease:`,
    'done',
    'export PATH="$shims$PATH"',
  ];
}
