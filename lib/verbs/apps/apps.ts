/** Acting on one app. */

import { onApp } from '../../apps/identify.js';
import { recordStopped } from '../../apps/records.js';
import { destroy } from '../../apps/remove.js';
import { boolean, oneOf } from '../../base/readers.js';
import { PERMISSION_CHANGES } from '../../drivers/apps.js';
import { option, required } from '../fields.js';
import { json, name } from '../values.js';
import { deviceVerb } from '../verb.js';
import { APP } from './fields.js';

const DESTROYING = {
  app: required(name, "The app's exact id", { operand: '<id>' }),
  force: option(boolean, 'Needed on a physical phone'),
};

export const uninstall = deviceVerb({
  summary: 'Remove an app and its data',
  examples: ['device-app uninstall com.example.app'],
  input: DESTROYING,
  acts: true,
  run: (input, call) => destroy('uninstall', input, call),
  text: ({ id }) => `uninstalled ${id}`,
});

export const clear = deviceVerb({
  summary: "Delete an app's data",
  examples: ['device-app clear com.example.app'],
  input: DESTROYING,
  acts: true,
  run: (input, call) => destroy('clear', input, call),
  text: ({ id }) => `cleared ${id}`,
});

export const stop = deviceVerb({
  summary: 'Stop an app, by default the one in front',
  examples: ['device-app stop com.example.app'],
  input: APP,
  acts: true,
  run: ({ app }, call) =>
    onApp(call, app, async (apps, id) => {
      await apps.stop(id);
      await recordStopped(call.activeRun, id);
    }),
  text: ({ id }) => `stopped ${id}`,
});

export const permission = deviceVerb({
  summary: "Grant, revoke or reset an app's permission",
  examples: ['device-app permission grant location com.example.app'],
  input: {
    change: required(oneOf(PERMISSION_CHANGES), 'What to do', { operand: '<grant|revoke|reset>' }),
    permission: required(name, 'Such as camera or location', { operand: '<permission>' }),
    ...APP,
  },
  acts: true,
  run: ({ change, permission, app }, call) =>
    onApp(call, app, async (apps, id) => {
      await apps.permission(change, permission, id);
      // The system may end the app for it.
      if (change !== 'grant' || call.access.device.platform === 'ios')
        await recordStopped(call.activeRun, id);
    }),
  text: ({ id }, { change, permission }) => `${change} ${permission}: done for ${id}`,
  json: ({ id }, { change, permission }) => ({ id, change, permission }),
});

export const push = deviceVerb({
  summary: 'Simulate a push notification, from JSON, a file or -. On Android it is a broadcast',
  examples: [
    `device-app push com.example.app '{"aps": {"alert": "Hello"}}'`,
    `device-app push com.example.app '{"action": "com.example.PUSH", "extras": {"title": "Hello"}}'`,
  ],
  input: {
    app: required(name, 'The app', { operand: '<app>' }),
    payload: required(json, 'The notification', { operand: '<payload>' }),
  },
  acts: true,
  async run({ app, payload }, call) {
    const result = await onApp(call, app, (apps, id) => apps.push(id, JSON.stringify(payload)));
    if (call.access.device.platform === 'android')
      call.notify(
        'Android does not tell whether an exported receiver heard it. Look at the screen or the log',
      );
    return result;
  },
  text: ({ id }) => `sent to ${id}`,
});
