/** `device-flow test`: every flow of a folder, with retries and a report. */

import type { Call } from '../../access/call.js';
import { PLATFORMS } from '../../base/device.js';
import { boolean, listOf, oneOf, reader, wholeNumber } from '../../base/readers.js';
import { DRAIN_PATIENCE_MS } from '../../base/timings.js';
import { checkSuite, describeSuiteCheck } from '../../flows/check.js';
import type { LeaseOptionReader } from '../../flows/devices.js';
import { type Attempt, describeAttempt, describeSuite } from '../../flows/report.js';
import { runSuite } from '../../flows/suite.js';
import { flagOf, option, profileOf, required, WHICH_LEASE } from '../fields.js';
import { ACQUIRE_OPTIONS } from '../leases/acquire-options.js';
import { applyProfile } from '../profiles/apply.js';
import { BACKEND } from '../screen/viewing.js';
import { callback, milliseconds, name } from '../values.js';
import { hostVerb } from '../verb.js';
import { ALLOW_CRASH, EVIDENCE } from './flow.js';
import { VARIABLES } from './variables.js';

const { count: _count, takeOver: _takeOver, reason: _reason, asIs: _asIs, ...forOne } = ACQUIRE_OPTIONS;
const FOR_EACH = forOne;

/** These options say how to queue, so nothing is lost when a lease is held already and they go unused. */
const OF_QUEUEING = ['wait', 'priority', 'label', 'ttl', 'boot', 'allowPhysical', 'exclusive', 'profile'];

function leaseOptionReader(call: Call): LeaseOptionReader {
  return {
    async withProfile(given) {
      const profiled = { ...given };
      await applyProfile('acquire', FOR_EACH, profiled, call);
      return profiled;
    },
    flagForNewLease(choice) {
      const key = Object.keys(choice).find(
        (each) => each in ACQUIRE_OPTIONS && !(each in WHICH_LEASE) && !OF_QUEUEING.includes(each),
      );
      return key && `--${flagOf(key)}`;
    },
  };
}

const names = listOf(name);

const SUITE = {
  paths: required(
    reader<string[], string | readonly string[]>(names.schema, (value, place) =>
      names([value].flat(), place),
    ),
    'Folders to search for .flow files, or files',
    { operand: '<folder...>' },
  ),
  ...VARIABLES,
  junit: option(
    name,
    'Write a JUnit report to this file; the times in the last one start the longest flows first',
  ),
  ...EVIDENCE,
  jobs: option(wholeNumber(1, 64), 'Run on up to this many devices at once (default: 1)'),
  retries: option(
    wholeNumber(0, 10),
    'Run a failed flow again this often; a later pass is reported as flaky',
  ),
  timeout: option(milliseconds, 'Fail a flow after this long; 0 never does (default: 10m)'),
  ...ALLOW_CRASH,
  ...BACKEND,
  token: WHICH_LEASE.token,
  ...FOR_EACH,
  profile: profileOf(),
  platform: option(oneOf(PLATFORMS), 'android or ios'),
  onAttempt: option(callback<Attempt>()),
};

export const testFlows = hostVerb({
  summary: 'Run every flow in a folder, each under a lease of its own unless you hold one',
  examples: [
    'device-flow test flows --platform android --junit report.xml --evidence out',
    'device-flow test flows --jobs 3 --retries 1 --timeout 2m',
  ],
  input: SUITE,
  acts: true,
  tidyUpMs: DRAIN_PATIENCE_MS,
  run: (input, call) =>
    runSuite({ ...input, platform: input.platform && [input.platform] }, leaseOptionReader(call), call),
  stream: { field: 'onAttempt', text: describeAttempt },
  text: describeSuite,
  status: ({ success }) => (success ? 0 : 1),
});

export const checkFlows = hostVerb({
  summary: 'Check every flow in a folder without running any',
  input: {
    paths: SUITE.paths,
    ...VARIABLES,
    platform: SUITE.platform,
    check: required(boolean, 'Only check the flows, which needs no device'),
  },
  chosenBy: ['check'],
  acts: false,
  run: (input, call) => checkSuite(input.paths, input, call),
  text: describeSuiteCheck,
  status: ({ success }) => (success ? 0 : 2),
});
