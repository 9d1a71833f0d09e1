import type { Program } from '../command.js';
import { APP_VERBS } from './apps.js';
import { SYSTEM_VERBS } from './system.js';

export const deviceApp: Program = {
  name: 'device-app',
  summary: 'Apps and state of the leased device',
  examples: [
    'device-app install app-debug.apk',
    'device-app open com.example.app',
    'device-app logs --follow',
  ],
  commands: [...APP_VERBS, ...SYSTEM_VERBS],
};
