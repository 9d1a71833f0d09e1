/** What may be said of a lease when it is taken, and again while it is held. */

import { validTtl } from '../../acquire/options.js';
import { reader } from '../../base/readers.js';
import type { Duration } from '../../base/time.js';
import { option } from '../fields.js';
import { milliseconds, shortText } from '../values.js';

export const leaseTime = reader<number, Duration>(milliseconds.schema, (value, place) =>
  validTtl(milliseconds(value, place), place, value),
);

export const TTL = {
  ttl: option(
    leaseTime,
    'How long the lease lasts after each use, such as 90s or 2h (default: as before, or 1h)',
    {
      unit: 'minutes',
    },
  ),
};
export const LABEL = { label: option(shortText, 'What others see beside the owner') };
