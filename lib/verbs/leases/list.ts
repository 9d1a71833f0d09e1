import { ignoring } from '../../base/debug.js';
import { withAvdPrefix } from '../../base/pool-prefix.js';
import { boolean, wholeNumber } from '../../base/readers.js';
import { readEvents, renderEvents } from '../../listing/events.js';
import { type Listing, listIn } from '../../listing/listing.js';
import { renderListing } from '../../listing/render.js';
import { readStatus, renderStatus } from '../../listing/status.js';
import { Changes } from '../../registry/changes.js';
import { AVD_PREFIX, option, PLATFORM, required, WHICH_LEASE } from '../fields.js';
import { callback, pastTime, shortText } from '../values.js';
import { hostVerb } from '../verb.js';

const WATCH_POLL_MS = 2000;

/** The passing of time is no change. */
function withoutAges(key: string, value: unknown): unknown {
  return key === 'heldMs' || key === 'idleMs' ? value === null : value;
}

export const list = hostVerb({
  summary: 'Show the devices, their holders and the queue',
  examples: ['device-lease list', 'device-lease list --platform android --json', 'device-lease list --watch'],
  // Only a flag narrows this: a shell that once ran `eval` should still see everything.
  input: { ...PLATFORM, ...AVD_PREFIX },
  acts: false,
  run: ({ platform, avdPrefix }, { context }) => listIn(withAvdPrefix(context, avdPrefix), platform),
  text: renderListing,
});

export const watchList = hostVerb({
  summary: 'Show the listing again whenever it differs',
  input: {
    ...PLATFORM,
    ...AVD_PREFIX,
    watch: option(boolean, 'Print again on every change'),
    onListing: required(callback<Listing>()),
  },
  chosenBy: ['watch'],
  acts: false,
  isEndless: () => true,
  async run({ platform, avdPrefix, onListing }, { context, signal }) {
    const changes = new Changes(context.registry);
    let last = '';
    try {
      while (!signal.aborted) {
        const listing = await listIn(withAvdPrefix(context, avdPrefix), platform);
        const gist = JSON.stringify(listing, withoutAges);
        if (gist !== last) onListing(listing);
        last = gist;
        await changes.next(WATCH_POLL_MS, signal).catch(ignoring('watching the registry'));
      }
    } finally {
      changes.close();
    }
  },
  stream: { field: 'onListing', text: renderListing, redraws: true },
});

const { device: _, ...WHOSE } = WHICH_LEASE;

export const status = hostVerb({
  summary: 'Show your own leases, and your places in the queue',
  examples: ['device-lease status', 'device-lease status --json'],
  input: WHOSE,
  acts: false,
  run: (which, { context }) => readStatus(context, which),
  text: renderStatus,
});

export const events = hostVerb({
  summary: 'Show who had what, and how it ended',
  examples: [
    'device-lease events --limit 20',
    'device-lease events --since 12h',
    'device-lease events --device emulator-5554 --json',
  ],
  input: {
    ...PLATFORM,
    device: option(shortText, 'Only this device'),
    owner: option(shortText, 'Only this owner'),
    since: option(pastTime, 'Only from this long ago, or this time, as in 2d or 2026-03-01T08:00Z'),
    limit: option(wholeNumber(1), 'Only the newest so many (default: 200, or with --since all)'),
  },
  acts: false,
  run: (filter, { context }) => readEvents(context, filter),
  json: (history) => ({ events: history }),
  text: renderEvents,
});
