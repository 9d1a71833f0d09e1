/** Decides whether a device may be pictured just now. It is asked before a picture is taken, and again before it is shown. */
import type { Activity } from '../access/activity.js';
import { type DeviceInfo, isForeign } from '../base/device.js';
import type { ListedDevice } from '../listing/listing.js';
import type { DeviceLease, LastHolder } from '../registry/state.js';
import type { SavedLook } from '../screen/saved-look.js';

/** A picture counts only if the permit has the same `stamp` before and after it. */
export type Permit =
  | { kind: 'live'; stamp: string }
  /** The screen may show a secret, and this look of the holder's says where. */
  | { kind: 'masked'; stamp: string; look: SavedLook }
  /** An earlier picture may stay. */
  | { kind: 'withheld'; note: string; detail: string }
  | { kind: 'none'; note: string; detail?: string };

export interface DeviceFacts {
  device: DeviceInfo;
  listed: Pick<ListedDevice, 'state' | 'running'>;
  host: string | undefined;
  /** Also one that has ended and is draining. */
  lease: DeviceLease | undefined;
  /** The lease has the device at another address, so this one may be its twin. */
  isElsewhere: boolean;
  lastHolder: LastHolder | undefined;
  activity: Activity[];
  savedLook(lease: DeviceLease): SavedLook | undefined;
}

const withheld = (detail: string): Permit => ({ kind: 'withheld', note: 'May show a secret', detail });
const none = (note: string, detail?: string): Permit => ({ kind: 'none', note, detail });

export const UNTIL_NEXT_LOOK =
  'The holder has secrets, and the screen may have changed since it last looked. A picture follows its next look or step.';

export function permitFor(facts: DeviceFacts): Permit {
  const { device, listed, host, lease, lastHolder, activity } = facts;
  const isHeld = lease !== undefined && !lease.ended && lease.holder.kind !== 'maintenance';
  if (device.hosted)
    return none('Hosted', "A picture would keep the session alive. Use the provider's own live view.");
  if (isForeign(device, host))
    return none(`On ${device.host}`, `Run device-lease watch on ${device.host} to see its screen.`);
  if (device.kind === 'phone' && !isHeld)
    return none('Not pictured', 'A physical phone is pictured only while somebody has leased it.');
  if (listed.state === 'excluded') return none('Not pictured', 'It is not ours to lend, or to look at.');
  if (listed.state === 'claimed')
    return none('Not pictured', 'Its user may have secrets that we do not know.');
  if (!listed.running)
    return none({ booting: 'Starting', offline: 'Offline' }[listed.state as string] ?? 'Not running');
  if (facts.isElsewhere)
    return none('Not pictured', 'The leased device was last seen at another address, so this may not be it.');

  if (lastHolder?.hadSecrets && !lease?.notes.hasActed)
    return withheld('Its last holder had secrets, which may be on the screen until the next holder acts.');
  const stamp = `${lease?.token} ${lastHolder?.at}`;
  if (lease?.notes.secrets) return maskedPermit(lease, stamp, facts);
  // Android shows each character of a password for a moment.
  if (activity.some(({ verb, run }) => verb === 'type' && lease?.runs.some(({ id }) => id === run)))
    return { kind: 'withheld', note: 'Typing', detail: 'The text may be a password.' };
  return { kind: 'live', stamp: `${stamp} ${activity.findLast(({ verb }) => verb === 'type')?.at}` };
}

function maskedPermit(lease: DeviceLease, stamp: string, { savedLook }: DeviceFacts): Permit {
  const { ended, runs, notes } = lease;
  if (ended) return withheld('The lease that has just ended had secrets.');
  if (runs.some(({ purpose, hasStreams }) => hasStreams || (purpose !== 'look' && purpose !== 'gate')))
    return withheld('The holder has secrets, and a command is running that could put one on the screen.');
  const look = notes.look === undefined ? undefined : savedLook(lease);
  if (!look || look.lookId !== notes.look) return withheld(UNTIL_NEXT_LOOK);
  if (!notes.secrets?.every((name) => look.secrets?.includes(name)))
    return withheld(
      "The holder's last look was made without some of its secrets, and so could not find them.",
    );
  return { kind: 'masked', stamp: `${stamp} ${look.lookId} ${notes.secrets}`, look };
}
