import { findFlags, isAddressOf, type PinRule, withoutOccurrences } from './rule.js';

/** An Android variant ends with its build type. Other plugins' `installDist` and `installGitHooks` have none. */
const BUILD_TYPES =
  'Debug|Release|Profile|Benchmark|Staging|Stage|Alpha|Beta|Canary|Nightly|Preview|Internal|Dogfood|Dev|Development|Prod|Production|Qa|QA|Uat|UAT';

const DEVICE_TASKS = [
  'connected\\w*|deviceCheck|deviceAndroidTest',
  // These are the same tasks, as people abbreviate them.
  'c[A-Z]*AT|cC|i[A-Z]*[DR]',
  `(un)?install(\\w*(${BUILD_TYPES})(Optimized)?|\\w+AndroidTest)|uninstallAll`,
  '(generate|collect)\\w*BaselineProfile|(un)?lockClocks|benchmarkReport',
  // Shot, Spoon, Marathon and Facebook's screenshot tests.
  '\\w*[eE]xecuteScreenshotTests|(spoon|marathon)(\\w*AndroidTest)?|(run|record|verify)\\w*AndroidTestScreenshotTest',
];
const DEVICE_TASK = new RegExp(`(^|:)(${DEVICE_TASKS.join('|')})$`);

const FLAGS_WITH_VALUE =
  /^(-[xpgIbc]|--(exclude-task|task|tests|project-dir|include-build|configuration|group))$/;
const RUNS_NOTHING = /^(-m|--dry-run|--task-graph|-h|-\?|--help|-v|--version|--status)$/;

function tasksIn(args: string[]): string[] {
  const excluded = findFlags(args, ['-x', '--exclude-task']).map(({ value }) => value);
  return args.filter(
    (word, at) =>
      !word.startsWith('-') &&
      !FLAGS_WITH_VALUE.test(args[at - 1] ?? '') &&
      !excluded.some((task) => word === task || word.endsWith(`:${task}`)),
  );
}

export const gradleRule: PinRule = {
  programs: ['gradle', 'gradlew'],
  touches(args) {
    if (args.some((word) => RUNS_NOTHING.test(word))) return undefined;
    const isDeviceBuild = tasksIn(args).some((task) => DEVICE_TASK.test(task));
    return isDeviceBuild || args.some((word) => /^--serial\b/.test(word)) ? 'android' : undefined;
  },
  // A build type can have any name.
  suggests: (args) =>
    args.some((word) => DEVICE_TASK.test(word) || /(^|:)(un)?install[A-Z]/.test(word))
      ? 'android'
      : undefined,
  followsGate: true,
  checksEveryCall: true,
  pin(args, target) {
    // Without the flag, Gradle follows ANDROID_SERIAL.
    const others = findFlags(args, ['--serial']).filter(({ value }) => !isAddressOf(target, value));
    return {
      args: withoutOccurrences(args, others),
      refusal: others[0] && `--serial ${others[0].value} names another device`,
      aimsAt: others[0]?.value,
    };
  },
};
