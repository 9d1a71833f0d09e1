/** The order in which the help and the reference show a command's flags. */

import { FLAG_GROUPS } from '../fields.js';
import type { Flags } from './commands.js';

/** The common flags, and then the others under their headings. No group is empty. */
export function groupedFlags(flags: Flags): [heading: string, flags: Flags][] {
  return Object.entries(FLAG_GROUPS).flatMap(([key, heading]): [string, Flags][] => {
    const members = Object.entries(flags).filter(([, { group = 'common' }]) => group === key);
    return members.length > 0 ? [[heading, Object.fromEntries(members)]] : [];
  });
}
