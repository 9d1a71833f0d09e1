/** Test runners on a phone. As real ones do, they outlive the `am instrument` that started them. */

import type { Reply } from './adb/shell.js';
import { notInstalled, runTests, type VirtualTests } from './junit-runner.js';
import type { Packages } from './packages.js';
import { HELPER_PACKAGE } from './screen/helper/apks.js';

interface Run {
  id: number;
  runner: string;
  /** The package in whose process it runs. */
  target: string;
  end?(reply: Reply): void;
}

export class Instrumentations {
  /** The runners that `am instrument` knows, as `package/class`, each with the package that it tests. */
  readonly runners = new Map<string, string>();
  /** The tests of those runners that come to an end, by runner. */
  readonly suites = new Map<string, VirtualTests>();
  running: Run[] = [];
  /** A force-stop does not end them. */
  areStuck = false;
  /** The activity manager is too busy to say what runs. */
  isSilent = false;
  readonly #phone: { packages: Packages };
  #count = 0x3dfbff0;

  constructor(phone: { packages: Packages }) {
    this.#phone = phone;
  }

  /** Undefined for a runner that it does not know. Without a suite, its tests never end by themselves. */
  start(args: string[]): Reply | Promise<Reply> | undefined {
    const runner = args.at(-1) ?? '';
    const target = this.runners.get(runner);
    if (!target) return undefined;
    this.forceStop(target);
    const suite = this.suites.get(runner);
    if (suite) {
      const isInstalled = [target, runner.split('/')[0] ?? ''].every((id) =>
        this.#phone.packages.installed.has(id),
      );
      return isInstalled ? runTests(suite, args) : notInstalled(runner);
    }
    const run: Run = { id: this.#count++, runner, target };
    this.running.push(run);
    return args.includes('-w') ? new Promise((end) => Object.assign(run, { end })) : {};
  }

  forceStop(id: string): void {
    if (this.areStuck) return;
    const out = 'INSTRUMENTATION_RESULT: shortMsg=Process crashed.\nINSTRUMENTATION_CODE: 0\n';
    for (const { target, end } of this.running) if (target === id) end?.({ out });
    this.running = this.running.filter(({ target }) => target !== id);
  }

  /** What `dumpsys activity processes` prints. */
  dump(): string {
    if (this.isSilent) return "\n*** SERVICE 'activity' DUMP TIMEOUT (10000ms) EXPIRED ***\n\n";
    const pid = this.#phone.packages.installed.get(HELPER_PACKAGE)?.pid;
    const helper = pid && {
      id: pid,
      runner: `${HELPER_PACKAGE}/.SnapshotInstrumentation`,
      target: HELPER_PACKAGE,
    };
    const blocks = [...this.running, ...(helper ? [helper] : [])].flatMap(({ id, runner, target }, at) => [
      `    Instrumentation #${at}: ActiveInstrumentation{${id.toString(16)} {${runner}} 1 procs}`,
      `      mClass=ComponentInfo{${runner}} mFinished=false`,
      '      mRunningProcesses:',
      `        #0: ProcessRecord{1a2b3c ${12309 + at}:${target}/u0a155}`,
    ]);
    return [
      'ACTIVITY MANAGER RUNNING PROCESSES (dumpsys activity processes)',
      ...(blocks.length > 0 ? ['  Active instrumentation:', ...blocks] : []),
      '  PID mappings:',
      '    PID #812: ProcessRecord{77e01d 812:com.android.systemui/u0a140}\n',
    ].join('\n');
  }
}
