import type { Platform } from '../base/device.js';
import { DeviceLeaseError, normalizeError, throwIfAborted, usageError } from '../base/errors.js';
import type { Point } from '../base/geometry.js';
import type { Duration } from '../base/time.js';
import type { AlertChoice, Key } from '../drivers/controls.js';
import type { Recovery } from '../drivers/fleet.js';
import { drain } from '../lease/drain.js';
import { Heartbeat } from '../lease/heartbeat.js';
import { touchSession } from '../lease/hosted.js';
import type { Site } from '../lease/site.js';
import { activeLease, releaseLease, renewLease } from '../lease/tenure.js';
import { transact } from '../lease/transact.js';
import type { Lease } from '../registry/state.js';
import type { ExecOptions, ExecResult } from '../run/exec.js';
import { leaseVariables } from '../run/variables.js';
import type { Action, Direction } from '../ui/act/action.js';
import type { ActionResult } from '../ui/act/perform.js';
import type { Difference } from '../ui/diff.js';
import type { FindResult } from '../ui/find.js';
import type { Observation, UiElement, ViewOptions } from '../ui/render.js';
import { Secrets } from '../ui/secrets.js';
import { AppCalls } from './apps.js';
import type { BootOptions } from './booting.js';
import { type KeepAliveOptions, keepAlive } from './keep-alive.js';
import { type LeaseInfo, leaseInfo } from './lease-info.js';
import { type CallOptions, guarded } from './options.js';
import { parseTtl } from './request.js';
import type {
  ActOptions,
  LookOptions,
  ReplayOptions,
  ReplayResult,
  ScreenCalls,
  Screenshot,
  ScreenshotOptions,
} from './screen.js';
import { SystemCalls } from './system.js';

/** A selector, a ref, `540,1200`, `50%,30%`, `grid=C7`, or an element from an earlier look. */
export type Target = string | UiElement | Point;

type Options<Kind extends Action['action']> = ActOptions &
  Omit<
    Extract<Action, { action: Kind }>,
    'action' | 'target' | 'to' | 'text' | 'key' | 'direction' | 'choice'
  >;

/** A leased device. Every call verifies the lease anew. Get one from `acquire` or `connect`. */
export class Device implements AsyncDisposable {
  /** Installing, opening and watching apps. */
  readonly apps: AppCalls;
  /** The clipboard, keyboard, rotation, appearance and ports. */
  readonly system: SystemCalls;
  /** @internal */
  onReleased?: () => void;
  readonly #site: Site;
  readonly #owns: boolean;
  readonly #secrets: Secrets;
  #screenCalls: Promise<ScreenCalls> | undefined;
  #lease: Lease;
  #heartbeat: Heartbeat | undefined;

  /** @internal */
  constructor(
    site: Site,
    lease: Lease,
    { owns, renews, secrets }: { owns: boolean; renews: boolean; secrets?: Record<string, string> },
  ) {
    this.#secrets = new Secrets(site.env, secrets);
    this.apps = new AppCalls({ site, token: lease.token, secrets: this.#secrets });
    this.system = new SystemCalls({ site, token: lease.token, secrets: this.#secrets });
    this.#site = site;
    this.#lease = lease;
    this.#owns = owns;
    if (renews) this.#heartbeat = new Heartbeat(site, lease);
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
    this.#heartbeat ??= new Heartbeat(this.#site, this.#lease, null);
    return this.#heartbeat.signal;
  }

  /** Runs a command pointed at this device. Its failure is a status in the result; a lost lease throws. */
  exec(command: readonly string[], options: ExecOptions = {}): Promise<ExecResult> {
    return guarded(async () => {
      const { execUnderLease } = await import('../run/exec.js');
      return execUnderLease(this.#site, this.token, command, options);
    });
  }

  /** What is on the screen. */
  observe(options: LookOptions & ViewOptions = {}): Promise<Observation> {
    return this.#onScreen((calls) => calls.observe(options));
  }

  /** Starts the next look while the caller thinks. `observe` uses it, unless something has acted since. */
  prefetch(options: LookOptions = {}): void {
    this.#onScreen(async (calls) => calls.prefetch(options)).catch(() => {});
  }

  /** One look, without waiting. None and several are results with `success: false`. */
  find(selector: string, options: LookOptions & { fuzzy?: boolean } = {}): Promise<FindResult> {
    return this.#onScreen((calls) => calls.find(selector, options));
  }

  /** What has changed since the last look. */
  diff(options: LookOptions = {}): Promise<Difference & Observation> {
    return this.#onScreen((calls) => calls.diff(options));
  }

  screenshot(options: ScreenshotOptions = {}): Promise<Screenshot> {
    return this.#onScreen((calls) => calls.screenshot(options));
  }

  waitFor(target: Target, options: Options<'wait'> = {}): Promise<ActionResult> {
    return this.#do({ action: 'wait', target }, options);
  }

  tap(target: Target, options: Options<'tap'> = {}): Promise<ActionResult> {
    return this.#do({ action: 'tap', target }, options);
  }

  swipe(target: Target, to: Target, options: Options<'swipe'> = {}): Promise<ActionResult> {
    return this.#do({ action: 'swipe', target, to }, options);
  }

  /** Types into `target`, or else the focused field. `%name%` stands for a secret. */
  type(text: string, options: Options<'type'> & { target?: Target } = {}): Promise<ActionResult> {
    return this.#do({ action: 'type', text }, options);
  }

  press(key: Key, options: ActOptions = {}): Promise<ActionResult> {
    return this.#do({ action: 'key', key }, options);
  }

  /** `down` reveals what is below, in `target` or else the main list. */
  scroll(direction: Direction, options: Options<'scroll'> & { target?: Target } = {}): Promise<ActionResult> {
    return this.#do({ action: 'scroll', direction }, options);
  }

  /** Answers a system prompt. */
  alert(choice: AlertChoice, options: Options<'alert'> = {}): Promise<ActionResult> {
    return this.#do({ action: 'alert', choice }, options);
  }

  /** Does an action given as data, such as a line of a recording. */
  act(action: Action & { version?: 1 }, options: ActOptions = {}): Promise<ActionResult> {
    return this.#onScreen((calls) =>
      calls.act({ ...action, ...(action?.version === 1 && { version: undefined }) }, options),
    );
  }

  /** Checks a whole recording, then runs it up to its first failure. */
  replay(path: string, options: ReplayOptions = {}): Promise<ReplayResult> {
    return this.#onScreen((calls) => calls.replay(path, options));
  }

  /** @internal */
  targetFor(element: UiElement): Promise<string> {
    return this.#onScreen(async (calls) => calls.targetFor(element));
  }

  /** @internal */
  adopt(lease: Lease): void {
    this.#lease = lease;
  }

  /** Starts the device unless it runs, and waits until it is ready. */
  boot(options: BootOptions = {}): Promise<void> {
    return guarded(async () => {
      if (this.#lease.hostedSession) return void (await this.renew(options));
      const { withFleet } = await import('./booting.js');
      const booted = await withFleet(this.#site, this.token, options, async (fleet, warrant) => ({
        device: await fleet.boot(warrant),
      }));
      this.#lease = booted.lease;
    });
  }

  /** Brings a wedged device back, and resolves to what that took. With `reboot` it restarts even one that answers. */
  recover(options: BootOptions & { reboot?: boolean } = {}): Promise<Recovery> {
    return guarded(async () => {
      const { withFleet } = await import('./booting.js');
      const { lease, how } = await withFleet(this.#site, this.token, options, (fleet, warrant) =>
        fleet.recover(warrant, options.reboot === true),
      );
      this.#lease = lease;
      return how;
    });
  }

  /** Moves the lease's end to one TTL from now. A `ttl` given here is remembered. */
  renew({ ttl, signal }: { ttl?: Duration } & CallOptions = {}): Promise<LeaseInfo> {
    return guarded(async () => {
      throwIfAborted(signal);
      const ttlMs = ttl === undefined ? undefined : parseTtl(ttl);
      this.#lease = await transact(this.#site.registry, (moment) =>
        renewLease(moment, activeLease(moment.state, this.token, 'LEASE_LOST'), ttlMs),
      );
      this.#lease = await touchSession(this.#site, this.#lease);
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

  /** Marks a BrowserStack session as passed or failed. On any other device it does nothing. */
  mark(passed: boolean, reason = '', { signal }: CallOptions = {}): Promise<void> {
    return guarded(async () => {
      const { hosted, deviceId } = this.#lease.device;
      if (hosted?.provider !== 'browserstack') return;
      const { BrowserStack } = await import('../drivers/webdriver/browserstack.js');
      await new BrowserStack(this.#site, signal).mark(
        deviceId,
        passed,
        this.#secrets.redact(reason).slice(0, 250),
      );
    });
  }

  /** Whether `release` ends the lease. Not so for one from `connect`, or from an enclosing wrapper. */
  get isOwned(): boolean {
    return this.#owns;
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
      this.onReleased?.();
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }

  #do(given: object, options: ActOptions): Promise<ActionResult> {
    return this.#onScreen((calls) => {
      if (typeof options !== 'object')
        throw usageError('the last argument must be options', 'As in: type(text, { target })');
      const { verify, recheck, record, signal, ...more } = options;
      const fields = Object.entries({ ...given, ...more }).map(([key, value]) => [
        key,
        value && typeof value === 'object' ? calls.targetFor(value as UiElement) : value,
      ]);
      return calls.act(Object.fromEntries(fields) as Action, { verify, recheck, record, signal });
    });
  }

  async #onScreen<T>(call: (calls: ScreenCalls) => Promise<T>): Promise<T> {
    try {
      this.#screenCalls ??= import('./screen.js').then(
        ({ ScreenCalls }) => new ScreenCalls(this.#site, this.token, this.#secrets),
      );
      return await call(await this.#screenCalls);
    } catch (error) {
      throw this.#secrets.redactError(normalizeError(error));
    }
  }
}
