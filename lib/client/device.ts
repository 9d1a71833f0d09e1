import type { Platform } from '../base/device.js';
import { DeviceLeaseError } from '../base/errors.js';
import { type Duration, eitherSignal } from '../base/time.js';
import { driverFor } from '../drivers/index.js';
import { drain } from '../lease/drain.js';
import { Heartbeat } from '../lease/heartbeat.js';
import { Hold } from '../lease/hold.js';
import type { Site } from '../lease/site.js';
import { activeLease, releaseLease, renewLease } from '../lease/tenure.js';
import { transact } from '../lease/transact.js';
import { recordAddress } from '../lease/whereabouts.js';
import type { Lease } from '../registry/state.js';
import type { ExecOptions, ExecResult } from '../run/exec.js';
import { leaseVariables } from '../run/variables.js';
import { type KeepAliveOptions, keepAlive } from './keep-alive.js';
import { type LeaseInfo, leaseInfo } from './lease-info.js';
import { guarded } from './options.js';
import { parseTtl } from './request.js';

export interface CallOptions {
  signal?: AbortSignal;
}

/** A leased device. Every call verifies the lease anew. Get one from `acquire` or `connect`. */
export class Device implements AsyncDisposable {
  readonly #site: Site;
  readonly #owns: boolean;
  #lease: Lease;
  #heartbeat: Heartbeat | undefined;

  /** @internal */
  constructor(site: Site, lease: Lease, { owns, renews }: { owns: boolean; renews: boolean }) {
    this.#site = site;
    this.#lease = lease;
    this.#owns = owns;
    if (renews) this.#heartbeat = new Heartbeat(site.registry, lease);
  }

  get platform(): Platform {
    return this.#lease.device.platform;
  }

  /** The adb serial or the UDID. */
  get deviceId(): string {
    return this.#lease.device.deviceId;
  }

  get name(): string {
    return this.#lease.device.name;
  }

  get token(): string {
    return this.#lease.token;
  }

  /** The lease as last seen. */
  get info(): LeaseInfo {
    const expiresAt = Math.max(this.#lease.expiresAt, this.#heartbeat?.lease.expiresAt ?? 0);
    return leaseInfo({ ...this.#lease, expiresAt });
  }

  /** The variables that point a shell at this device. */
  get variables(): Record<string, string> {
    return leaseVariables(this.#lease);
  }

  /** Aborted when the lease is lost or released. */
  get signal(): AbortSignal {
    this.#heartbeat ??= new Heartbeat(this.#site.registry, this.#lease, () => {});
    return this.#heartbeat.signal;
  }

  /** Runs a command pointed at this device. Its failure is a status in the result; a lost lease throws. */
  exec(command: readonly string[], options: ExecOptions = {}): Promise<ExecResult> {
    return guarded(async () => {
      const { execUnderLease } = await import('../run/exec.js');
      return execUnderLease(this.#site, await this.#refresh(), command, options);
    });
  }

  /** Starts the device unless it runs, and waits until it is ready. */
  boot({ signal }: CallOptions = {}): Promise<void> {
    return guarded(async () => {
      const { registry } = this.#site;
      const hold = await Hold.open(registry, { token: this.token }, { purpose: 'boot' });
      try {
        const driver = driverFor(this.platform, this.#site);
        const booted = await driver.boot(hold.lease.device, eitherSignal(hold.signal, signal));
        this.#lease = await recordAddress(registry, hold.lease, booted);
      } finally {
        await hold.close();
      }
    });
  }

  /** Moves the lease's end to one TTL from now. A `ttl` given here is remembered. */
  renew({ ttl }: { ttl?: Duration } & CallOptions = {}): Promise<LeaseInfo> {
    return guarded(async () => {
      const ttlMs = ttl === undefined ? undefined : parseTtl(ttl);
      this.#lease = await transact(this.#site.registry, (moment) =>
        renewLease(moment, activeLease(moment.state, this.token, 'LEASE_LOST'), ttlMs),
      );
      return leaseInfo(this.#lease);
    });
  }

  /** Renews until the time is up or the process ends, and then leaves the lease one more TTL. */
  keepAlive(options: KeepAliveOptions): Promise<LeaseInfo> {
    return guarded(async () => {
      await this.renew();
      await keepAlive(this.#site, this.#lease, options);
      return this.renew();
    });
  }

  /**
   * Ends the lease, and resolves once its processes are gone. Calling it again does nothing. On a lease
   * that was borrowed, from an enclosing wrapper or by `connect`, it only lets go: see `release` for those.
   */
  release({ signal }: CallOptions = {}): Promise<void> {
    return guarded(async () => {
      const { registry } = this.#site;
      this.#heartbeat?.abort(
        new DeviceLeaseError('LEASE_NOT_HELD', 'the device was released', 'Acquire another.'),
      );
      if (!this.#owns) return;
      await transact(registry, (moment) => {
        const lease = moment.state.leases.find(({ token }) => token === this.token);
        if (lease) releaseLease(moment, lease);
      });
      await drain(this.#site, this.token, signal);
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }

  async #refresh(): Promise<Lease> {
    this.#lease = await transact(this.#site.registry, ({ state }) =>
      activeLease(state, this.token, 'LEASE_LOST'),
    );
    return this.#lease;
  }
}
