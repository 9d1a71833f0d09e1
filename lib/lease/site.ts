import type { Host } from '../drivers/driver.js';
import type { Registry } from '../registry/registry.js';

/** Where leasing happens: a host's tools, and the registry that it shares with others. */
export interface Site extends Host {
  registry: Registry;
}
