import type { Program } from '../command.js';
import { hookCommand, instructionsCommand } from './agents.js';
import { bootCommand, poolCommand, recoverCommand } from './capacity.js';
import { acquireCommand, execCommand, keepAliveCommand, releaseCommand, renewCommand } from './holding.js';
import { artifactsCommand, doctorCommand, eventsCommand, listCommand } from './looking.js';

export const deviceLease: Program = {
  name: 'device-lease',
  summary: 'Lend emulators, simulators and phones to one holder at a time',
  examples: [
    'device-lease acquire --platform android',
    'device-lease exec -- ./gradlew installDebug',
    'device-lease list',
    'device-lease release',
  ],
  commands: [
    acquireCommand,
    execCommand,
    renewCommand,
    keepAliveCommand,
    releaseCommand,
    listCommand,
    eventsCommand,
    doctorCommand,
    bootCommand,
    recoverCommand,
    poolCommand,
    artifactsCommand,
    hookCommand,
    instructionsCommand,
  ],
};
