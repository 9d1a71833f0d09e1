/** What `am instrument -w` prints for AndroidJUnitRunner. It exits 0 however the tests went. */
import type { Reply } from './adb/shell.js';

/** By `class#method`. */
export type VirtualTests = Record<string, 'passes' | 'fails' | 'crashes'>;

/** The runner shards by Java's hash of a test's description, so shards are uneven, and one may be empty. */
function shardOf(test: string, count: number): number {
  const [className, method] = test.split('#');
  const hash = [...`${method}(${className})`].reduce((sum, each) => (sum * 31 + each.charCodeAt(0)) | 0, 0);
  return Math.abs(hash) % count;
}

export function runTests(suite: VirtualTests, args: string[]): Reply {
  const extra = (key: string): number =>
    Number(args.find((_, at) => args[at - 2] === '-e' && args[at - 1] === key));
  const [count, index] = [extra('numShards'), extra('shardIndex')];
  // Numbers that make no sense are passed over, and then every test runs.
  const isSharded = count > 0 && index >= 0 && index < count;
  const tests = Object.keys(suite).filter((test) => !isSharded || shardOf(test, count) === index);
  let out = '';
  for (const [at, test] of tests.entries()) {
    const [className, method] = test.split('#');
    if (!tests[at - 1]?.startsWith(`${className}#`)) out += `\n${className}:`;
    if (suite[test] === 'crashes')
      return { out: `${out}INSTRUMENTATION_RESULT: shortMsg=Process crashed.\nINSTRUMENTATION_CODE: 0\n` };
    out += suite[test] === 'passes' ? '.' : `\nError in ${method}(${className}):\njava.lang.AssertionError\n`;
  }
  const failures = tests.filter((test) => suite[test] === 'fails').length;
  const verdict = failures
    ? `FAILURES!!!\nTests run: ${tests.length},  Failures: ${failures}`
    : `OK (${tests.length} test${tests.length === 1 ? '' : 's'})`;
  return { out: `${out}\n\nTime: 0.01\n\n${verdict}\n\n` };
}

export function notInstalled(runner: string): Reply {
  return {
    out: `INSTRUMENTATION_STATUS: Error=Unable to find instrumentation info for: ComponentInfo{${runner}}\nINSTRUMENTATION_STATUS_CODE: -1\n`,
    err: `android.util.AndroidException: INSTRUMENTATION_FAILED: ${runner}\n`,
    status: 1,
  };
}
