/** Programs that only run another, such as `npx` and `env`, and hide it from a look at the first word. */
import { basename } from 'node:path';

interface Runner {
  /** Words of its own that may follow. */
  verbs?: string[];
  flagsWithValue?: string[];
  /** Only as in `sh gradlew`. With a flag, what follows may be a line of shell. */
  onlyScript?: boolean;
}

const PACKAGE_FLAGS = [
  '-p',
  '--package',
  '-w',
  '--workspace',
  '--prefix',
  '-C',
  '--dir',
  '--cwd',
  '--filter',
  '-F',
];

const RUNNERS = new Map<string, Runner>(
  Object.entries({
    npx: { flagsWithValue: PACKAGE_FLAGS },
    pnpx: {},
    bunx: { flagsWithValue: PACKAGE_FLAGS },
    npm: { verbs: ['exec', 'x'], flagsWithValue: PACKAGE_FLAGS },
    pnpm: { verbs: ['exec', 'dlx'], flagsWithValue: PACKAGE_FLAGS },
    yarn: { verbs: ['exec', 'dlx', 'run'], flagsWithValue: [...PACKAGE_FLAGS, 'workspace'] },
    bun: { verbs: ['x', 'run'] },
    node: {},
    fvm: {},
    bundle: { verbs: ['exec'] },
    xcrun: { flagsWithValue: ['--sdk', '-sdk', '--toolchain', '-toolchain'] },
    env: { flagsWithValue: ['-u', '--unset', '-C'] },
    timeout: { flagsWithValue: ['-s', '-k'] },
    nice: { flagsWithValue: ['-n'] },
    sudo: { flagsWithValue: ['-u'] },
    xargs: { flagsWithValue: ['-I', '-n', '-P', '-L'] },
    caffeinate: { flagsWithValue: ['-t', '-w'] },
    'cross-env': {},
    sh: { onlyScript: true },
    bash: { onlyScript: true },
    time: {},
    nohup: {},
    exec: {},
    command: {},
  }),
);

const PACKAGE_PROGRAMS = new Map([
  ['@react-native-community/cli', 'react-native'],
  ['@expo/cli', 'expo'],
  ['detox-cli', 'detox'],
]);

export function programName(word: string): string {
  const name = word.replace(/(?<=.)@[^/]*$/, '');
  return PACKAGE_PROGRAMS.get(name) ?? basename(name);
}

/** The position of the program that does the work. */
export function findProgramWord(words: readonly string[]): number {
  let at = 0;
  for (
    let runner = RUNNERS.get(programName(words[0] ?? ''));
    runner;
    runner = RUNNERS.get(programName(words[at] ?? ''))
  ) {
    const start = at;
    if (runner.onlyScript && (words[at + 1] ?? '-').startsWith('-')) return at;
    for (at++; at < words.length; at++) {
      const word = words[at] as string;
      // These ask where a program is, and do not run it.
      if (/^(command -[vV]|xcrun --?f(ind)?)$/.test(`${programName(words[start] as string)} ${word}`))
        return start;
      if (runner.flagsWithValue?.includes(word)) at++;
      else if (!/^(-|\w+=|[\d.]+[smh]?$)/.test(word) && !runner.verbs?.includes(word)) break;
    }
  }
  return at;
}
