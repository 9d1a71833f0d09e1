/** The rare steps of reaching a gate: starting its keeper, and clearing its port. */
import { sendOrder, startJob } from '../../access/background.js';
import { unconfined } from '../../base/confined-env.js';
import { ignoring } from '../../base/debug.js';
import { messageOf } from '../../base/errors.js';
import { Deadline, until } from '../../base/time.js';
import type { Config } from '../../config/config.js';
import { AdbServer, send, serverAddress } from '../../drivers/android/adb/server.js';
import type { Context } from '../../lease/context.js';
import { isFolder } from '../../lease/rules/reach.js';
import { isAdbServer } from '../../processes/daemons.js';
import { pidOnPort } from '../../processes/sockets.js';
import { processTable } from '../../processes/table.js';
import { addressOf, type GatePlace } from './places.js';

const EVICTION_MS = 5000;

export interface KeeperOrder {
  gate: GatePlace;
  config: Config;
}

/** A CI host may see a new named owner in every job, and a worktree many agents' sessions. Their keepers must not pile up. */
function withIdleTime(config: Config, { owner }: GatePlace): Config {
  const isWorktree = isFolder(owner) && owner.name === undefined;
  if (config.keeper?.idle || (isWorktree && !owner.agent)) return config;
  return { ...config, keeper: { ...config.keeper, idle: isWorktree ? '10m' : '1m' } };
}

/** Resolves once the keeper has the port, or has found it taken. Otherwise it resolves to the keeper's fault. */
export async function launchKeeper({ env, config }: Context, gate: GatePlace): Promise<string | undefined> {
  try {
    // The keeper outlives this command, so it does not write into its debug log.
    const own = { ...unconfined(env), MOBILE_DEVICE_DEBUG: undefined };
    const { child, started } = startJob('keeper', { env: own, channel: 'ipc' });
    await started;
    const fault = await sendOrder(child, { gate, config: withIdleTime(config, gate) } satisfies KeeperOrder);
    if (child.connected) child.disconnect();
    return fault;
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * `adb -H localhost` starts a server on the gate's port while no keeper is there, and that server sees every emulator.
 * Resolves to whether such a server had the port, and has gone. Any other program is left alone.
 */
export async function evictAdbServer(context: Context, gate: GatePlace): Promise<boolean> {
  const pid = pidOnPort(gate.port);
  const isTheRealOne = serverAddress(context.env).endsWith(`:${gate.port}`);
  if (pid === undefined || isTheRealOne || !isAdbServer(processTable.arguments(pid))) return false;
  context.notify(`stopping an adb server (pid ${pid}) that had taken the gate's port, ${gate.port}`);
  await new AdbServer(context, addressOf(gate))
    .exchange({ timeoutMs: EVICTION_MS }, (socket) => send(socket, 'host:kill'))
    .catch(ignoring('stopping an adb server'));
  return until(new Deadline(EVICTION_MS), () => !processTable.get(pid), { everyMs: 20 });
}
