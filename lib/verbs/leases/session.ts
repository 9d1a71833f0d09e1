import { validateProgram } from '../../access/launch.js';
import { usageError } from '../../base/errors.js';
import { wholeNumber } from '../../base/readers.js';
import { DRAIN_PATIENCE_MS, GRACE_MS } from '../../base/timings.js';
import { runSession } from '../../sessions/session.js';
import { type ShardLine, shardPrefix, superviseShards } from '../../sessions/shards.js';
import { option, required } from '../fields.js';
import { callback } from '../values.js';
import { hostVerb } from '../verb.js';
import { ACQUIRE_OPTIONS } from './acquire-options.js';
import { validateTestResults, WRAPPING } from './wrap.js';

export const session = hostVerb({
  summary: 'Lease a device, run one command on it, and release it however the command ends',
  examples: [
    'device-session --platform android -- ./gradlew connectedAndroidTest',
    'device-session --platform ios --os 18 -- xcodebuild test -scheme App -destination id=MOBILE_DEVICE',
    'device-session --count 2 -- ./chat-test.sh MOBILE_DEVICE_1 MOBILE_DEVICE_2',
  ],
  input: { ...ACQUIRE_OPTIONS, ...WRAPPING },
  presets: { forwardSignals: true },
  isWrapper: true,
  acts: true,
  check(input, { env, cwd }) {
    validateTestResults(input);
    // A missing program is better reported now than after half an hour in the queue.
    validateProgram(input.command[0] ?? '', { env, cwd });
  },
  run: runSession,
});

const { forwardSignals: _, ...EACH } = WRAPPING;

export const shards = hostVerb({
  summary: 'Run several copies of a command, each under a lease of its own',
  examples: [
    "device-session --shards 4 -- sh -c 'npx detox test --shard $MOBILE_DEVICE_SHARD/$MOBILE_DEVICE_SHARDS'",
  ],
  input: {
    ...ACQUIRE_OPTIONS,
    ...EACH,
    shards: required(wholeNumber(1, 1000), 'Run this many copies, as many at a time as there are devices'),
    onOutput: option(callback<ShardLine>()),
  },
  chosenBy: ['shards'],
  isWrapper: true,
  tidyUpMs: GRACE_MS + DRAIN_PATIENCE_MS,
  acts: true,
  check({ command, takeOver, ...rest }, { env, cwd }) {
    validateTestResults(rest);
    if (takeOver) throw usageError('--take-over is for one device', 'Leave out --shards.');
    validateProgram(command[0] ?? '', { env, cwd });
  },
  run: superviseShards,
  stream: {
    field: 'onOutput',
    raw: ({ shard, shards: count, stream, line }: ShardLine) => [
      stream === 'stdout' ? 1 : 2,
      Buffer.concat([Buffer.from(shardPrefix(shard, count)), line, Buffer.from('\n')]),
    ],
  },
});
