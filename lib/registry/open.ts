import { resolve } from 'node:path';
import type { Environment } from '../base/programs.js';
import { userFolders } from '../config/config.js';
import { FileRegistry } from './file.js';
import type { Registry } from './registry.js';

export function registryFolder(env: Environment): string {
  return env.MOBILE_DEVICE_LEASE_DIR ? resolve(env.MOBILE_DEVICE_LEASE_DIR) : userFolders().data;
}

export function openRegistry(env: Environment): Registry {
  return new FileRegistry(registryFolder(env));
}
