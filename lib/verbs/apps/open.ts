import { checkMetroOf } from '../../acquire/metro/lead.js';
import { isLink } from '../../apps/links.js';
import { openTarget } from '../../apps/open.js';
import { usageError } from '../../base/errors.js';
import { boolean, exactText, listOf } from '../../base/readers.js';
import { option, required } from '../fields.js';
import { name } from '../values.js';
import { deviceVerb } from '../verb.js';
import { smallJson } from './fields.js';

const OPEN = {
  target: required(exactText, 'An app, or a link such as myapp://cart', { operand: '<target>' }),
  args: option(listOf(exactText), 'Launch arguments, on iOS', { operand: '[-- args...]' }),
  relaunch: option(boolean, 'Stop the app first'),
  clear: option(boolean, "Delete the app's data first"),
  force: option(boolean, 'Needed for --clear on a physical phone'),
  anyBuild: option(boolean, "Even if it is not this worktree's build"),
  app: option(name, 'The app that a link is for'),
  activity: option(name, 'An Android activity, such as .Settings'),
  extras: option(smallJson, "JSON: an intent's extras, or on iOS user defaults"),
};

export const open = deviceVerb({
  summary: 'Open an app by its id or name, or a deep link',
  examples: [
    'device-app open com.example.app --relaunch',
    'device-app open Settings',
    "device-app open 'example://cart?item=1'",
    `device-app open com.example.app --clear --extras '{"onboarded": true}'`,
    'device-app open com.example.app --activity .CheckoutActivity',
    "device-app open com.example.app -- -AppleLanguages '(fr)'",
  ],
  input: OPEN,
  acts: true,
  check(input, { caller }) {
    if (!isLink(input.target)) return;
    if (input.args?.length)
      throw usageError('a link takes no launch arguments', 'Open the app with them first.');
    const needy = (['relaunch', 'clear', 'activity'] as const).find((key) => input[key]);
    if (needy && !input.app)
      throw usageError(`${caller.spell?.(needy) ?? needy} with a link needs the app`, 'Name it with --app.');
  },
  async run(input, call) {
    await checkMetroOf(call.context, call.activeRun.lease, call.access.signal);
    return openTarget(input, call);
  },
  text: ({ id }) => `opened ${id ?? 'the link'}`,
});
