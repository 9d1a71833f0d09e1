import { messageOf } from '../base/errors.js';
import { acquire } from '../client/acquire.js';
import { validateProgram } from '../run/launch.js';
import { platformOf } from '../run/pin/pin.js';
import { defineCommand, type Program } from './command.js';
import { ACQUIRE_FLAGS, acquireOptions } from './flags.js';
import { interruptibly } from './interrupt.js';
import { execOptions, passOn, WRAPPER_FLAGS } from './wrapper.js';

const session = defineCommand({
  name: '',
  summary: 'Lease a device, run one command on it, and release it however the command ends',
  operands: '<command...>',
  isWrapper: true,
  flags: { ...ACQUIRE_FLAGS, ...WRAPPER_FLAGS },
  examples: [
    'device-session --platform android -- ./gradlew connectedAndroidTest',
    'device-session --platform ios --os 18 -- xcodebuild test -scheme App -destination id=MOBILE_DEVICE',
  ],
  async run(call) {
    const options = acquireOptions(call);
    if (call.flags.pin !== false && !options.device) options.platform ??= platformOf(call.words);
    // Better now than after half an hour in the queue.
    validateProgram(call.words[0] as string, { env: process.env, cwd: '.' });
    const device = await interruptibly((signal) => acquire({ ...options, signal }));
    const warn = (error: unknown): void => call.notify(messageOf(error));
    const running = device.exec(call.words, { ...execOptions(call.flags), stopLeftovers: true });
    const fault = await running.then(
      ({ status }) => (status === 0 ? '' : `exit status ${status}`),
      messageOf,
    );
    // The lease ends with this process in any case, so a failure here must not hide the command's result.
    if (device.isOwned) await device.mark(fault === '', fault).catch(warn);
    await device.release().catch(warn);
    return passOn(await running);
  },
});

export const deviceSession: Program = { ...session, name: 'device-session', commands: [session] };
