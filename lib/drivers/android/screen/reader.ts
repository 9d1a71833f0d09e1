/** Chooses who reads the screen. The three share one UiAutomation slot, so each may keep the others out. */
import { ignoring } from '../../../base/debug.js';
import { hasCode, unsupported } from '../../../base/errors.js';
import { BlankScreen } from '../../blank-screen.js';
import { type Backend, type Dump, dumpFailed } from '../../controls.js';
import { type HelperContext, whyNotInstallable } from './helper/apps.js';
import type { Helper } from './helper/helper.js';
import { HelperFault } from './helper/protocol.js';
import { stopResident } from './helper/resident.js';
import { readLayout, readWindows, withLayout } from './windows.js';

const OPENATX_TIMEOUT_MS = 5000;
/** openatx stops at 50 levels unless told, which React Native apps exceed. */
const OPENATX_DEPTH = 500;
/** uiautomator waits a second for the screen to rest, so one sample falls between a transition and the tree. */
const WINDOW_SAMPLE_MS = 900;

export class ScreenReader {
  readonly #setting: HelperContext;
  readonly #helper: Helper;
  #mayHaveOpenatx = true;
  #hadNoWindow = false;

  constructor(setting: HelperContext, helper: Helper) {
    this.#setting = setting;
    this.#helper = helper;
  }

  /** The best backend comes first. While an openatx server runs, no other backend can read the screen. */
  async backends(): Promise<Backend[]> {
    if (await this.#hasOpenatx()) return ['openatx'];
    return (await this.#helper.isAvailable()) ? ['helper', 'uiautomator'] : ['uiautomator'];
  }

  /** Reads the screen with the first backend that works. */
  async read(timeoutMs: number): Promise<Dump> {
    const { backend, access } = this.#setting;
    if (backend === 'uiautomator' || backend === 'openatx' || this.#helper.isPaused)
      return this.#withoutHelper(timeoutMs);
    // While the helper works there is no openatx server, and no need to ask for one.
    const goesFirst = backend === 'helper' || access.helper.record.isWorking;
    if ((!goesFirst && (await this.#hasOpenatx())) || !(await this.#helper.isAvailable()))
      return this.#withoutHelper(timeoutMs);
    try {
      return await this.#helper.dump(timeoutMs);
    } catch (error) {
      // uiautomator stays connected for longer than a one-shot. A resident helper has the tree at a later try.
      if (error instanceof BlankScreen && !access.helper.record.resident)
        return this.#withoutHelper(timeoutMs).catch((other: unknown) => {
          throw hasCode(other, 'DUMP_FAILED') ? error : other;
        });
      if (!(error instanceof HelperFault)) throw error;
      // Having no window is usual between two screens. If it lasts, uiautomator may do better.
      if (error.kind === 'no-window' && !this.#hadNoWindow) {
        this.#hadNoWindow = true;
        throw (await import('./uiautomator.js')).noActiveWindow();
      }
      this.#mayHaveOpenatx = true;
      if (backend !== 'helper' && (await this.#hasOpenatx()))
        await access.helper.update({ isWorking: undefined });
      else await this.#helper.pause(error);
      return this.#withoutHelper(timeoutMs);
    }
  }

  /** Reads the screen with the chosen backend and no other. */
  async readStrictly(timeoutMs: number): Promise<Dump> {
    const { backend, access, shell } = this.#setting;
    if (backend === 'auto') return this.read(timeoutMs);
    if (backend === 'helper') {
      if (!(await this.#helper.isAvailable()))
        throw unsupported('this device cannot run the helper', whyNotInstallable(this.#setting) ?? '');
      return this.#helper.dump(timeoutMs).catch((error: unknown) => {
        if (!(error instanceof HelperFault)) throw error;
        throw dumpFailed(`the helper ${error.message}`, 'See guides/screen.md.', error.kind === 'no-window');
      });
    }
    await stopResident(access, shell);
    if (backend === 'uiautomator') return this.#withWindows(() => this.#fromUiautomator(timeoutMs));
    if (backend !== 'openatx')
      throw unsupported(`${backend} does not read Android`, 'Choose the backend auto.');
    return this.#withWindows(async () => {
      const dump = await this.#fromOpenatx();
      if (typeof dump === 'object') return dump;
      throw dumpFailed(
        dump ?? 'no openatx server answers',
        'See "The openatx server" in guides/reference.md.',
        false,
      );
    });
  }

  async #withoutHelper(timeoutMs: number): Promise<Dump> {
    const { access, shell } = this.#setting;
    await stopResident(access, shell);
    return this.#withWindows(async () => {
      const reply = this.#mayHaveOpenatx ? await this.#fromOpenatx() : undefined;
      if (typeof reply === 'object') return reply;
      // If this fails, the reason may be an openatx server that has just started, or was only slow.
      this.#mayHaveOpenatx = true;
      const dump = await this.#fromUiautomator(timeoutMs).catch(async (error: unknown) => {
        const { RESTART_OPENATX } = await import('./openatx.js');
        // A broken server still keeps uiautomator out.
        throw reply && hasCode(error, 'DUMP_FAILED') ? dumpFailed(reply, RESTART_OPENATX) : error;
      });
      this.#mayHaveOpenatx = false;
      return dump;
    });
  }

  async #hasOpenatx(): Promise<boolean> {
    this.#mayHaveOpenatx &&= await (await import('./openatx.js')).hasOpenatx(this.#setting.shell);
    return this.#mayHaveOpenatx;
  }

  /** The dump, or the server's complaint, or undefined if there is no server. */
  async #fromOpenatx(): Promise<Dump | string | undefined> {
    const { callOpenatx } = await import('./openatx.js');
    const reply = await callOpenatx(
      this.#setting.shell,
      'dumpWindowHierarchy',
      [false, OPENATX_DEPTH],
      OPENATX_TIMEOUT_MS,
    );
    if (!reply || reply.complaint) return reply?.complaint;
    return (await import('../../dumps/index.js')).parseLiveDump(String(reply.result), 'openatx');
  }

  async #fromUiautomator(timeoutMs: number): Promise<Dump> {
    return (await import('./uiautomator.js')).dumpWithUiautomator(this.#setting.shell, timeoutMs);
  }

  async #withWindows(tree: () => Promise<Dump>): Promise<Dump> {
    const { access, shell } = this.#setting;
    let earlier: string | undefined;
    const sample = async (): Promise<void> => {
      earlier = (await readWindows(shell, access.device.api)).window;
    };
    await sample();
    const sampling = setInterval(() => sample().catch(ignoring('reading the windows')), WINDOW_SAMPLE_MS);
    const dump = await tree().finally(() => clearInterval(sampling));
    const during = earlier;
    return withLayout(dump, await readLayout(shell, access.device.api), during);
  }
}
