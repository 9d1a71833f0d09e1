import { isAbsolute } from 'node:path';
import { usageError } from '../base/errors.js';
import type { Environment } from '../base/programs.js';
import type { Lines } from '../base/text.js';
import { registryFolder } from '../base/user-folders.js';
import type { Config } from '../config/config.js';
import { FileRegistry } from './file.js';
import { defaultHostName, HOST_NAME } from './host-name.js';
import { withMigration } from './migration/with-migration.js';
import { openRedis } from './redis.js';
import type { Registry } from './registry.js';

export function openRegistry(env: Environment, config: Config, notify?: (message: Lines) => void): Registry {
  const registry = withMigration(openStore(env, config), { notify, callerRun: env.MOBILE_DEVICE_RUN });
  return { ...registry, reservationFolder: reservationFolderIn(env) };
}

/** The default depends on no variable, not even TMPDIR, since every user of the machine must find the same folder. */
function reservationFolderIn({ MOBILE_DEVICE_RESERVATIONS: chosen }: Environment): string {
  if (!chosen || isAbsolute(chosen)) return chosen || '/tmp/device-lease-reservations';
  throw usageError(
    `MOBILE_DEVICE_RESERVATIONS is ${JSON.stringify(chosen)}, which would be another folder in each worktree`,
    'Set it to an absolute path, or unset it.',
  );
}

function openStore(env: Environment, config: Config): Registry {
  const url = env.MOBILE_DEVICE_REGISTRY?.trim() || config.registry;
  if (!url) return new FileRegistry(registryFolder(env));
  const host = env.MOBILE_DEVICE_HOST || config.host || defaultHostName(registryFolder(env));
  if (HOST_NAME.test(host)) return openRedis(url, host);
  throw usageError(
    `${JSON.stringify(host)} cannot name a host`,
    'Set MOBILE_DEVICE_HOST to letters, digits, dots and dashes.',
  );
}
