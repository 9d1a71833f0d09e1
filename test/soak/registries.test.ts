import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs } from '../support/rig.js';
import { soakRegistries } from './registries.js';

const SIZES = { registries: 2, devices: 1, sessions: 6, seed: 3 };

test(
  'a short soak of two registries finds no overlap, unless they are blind to each other',
  needs('adb'),
  async (t) => {
    const [sound, blind] = await Promise.all([
      soakRegistries(t, SIZES),
      soakRegistries(t, { ...SIZES, sessions: 60, isBlind: true }),
    ]);
    assert.deepEqual(sound.violations, []);
    assert.ok(sound.figures.changesOfRegistry > 0);
    assert.match(blind.violations.join('\n'), /^overlap/m);
  },
);
