/**
 * The reservations on an Android device: one file each, with one line. Reading and writing use only the shell's built-in
 * commands. Time is the device's uptime, which nobody can set, so its calendar clock is never read.
 */
import { attempt } from '../../../base/debug.js';
import type { DeviceInfo, FoundReservation, ReservationText } from '../../../base/device.js';
import { CLOCK_SKEW_MS } from '../../../base/timings.js';

/** The dot keeps the files from a script's `rm /data/local/tmp/*`. */
const PREFIX = '/data/local/tmp/.device-lease.';
const READ_CLOCK = '{ read _id </proc/sys/kernel/random/boot_id; read _up _ </proc/uptime; } 2>/dev/null';
const LIST = `echo "[reserved]: [now $_id,$_up]"; for _file in ${PREFIX}*; do read -r _text <"$_file" && echo "[reserved]: [$_text]"; done 2>/dev/null`;
const ID = /^[\w-]{1,40}$/;

export const READ_RESERVATIONS = `${READ_CLOCK}; ${LIST}`;

/** Writes ours, and then lists all. The file is overwritten in place, so that no reader finds it empty or missing. */
export function reservingLine(text: ReservationText): string {
  // The encoding keeps users' words from the shell.
  const encoded = Buffer.from(JSON.stringify(text)).toString('base64url');
  const file = PREFIX + text.id;
  const write = `{ umask 0; echo "${encoded} $_id,$_up" 1<>${file}; } 2>/dev/null`;
  return `${READ_CLOCK}; [ -s ${file} ] && echo "[kept]"; ${write}; ${LIST}`;
}

export function wasKept(answer: string): boolean {
  return answer.includes('[kept]');
}

export function removingLine(ids: string[]): string {
  return `rm -f ${ids.flatMap((id) => (ID.test(id) ? PREFIX + id : [])).join(' ')}`;
}

/** What is not understood is left out. */
export function reservationsIn(
  answer: string,
  device: Pick<DeviceInfo, 'kind' | 'name'>,
  now: number = Date.now(),
): FoundReservation[] {
  const [clock, ...files] = [...answer.matchAll(/^\[reserved\]: \[([\w-]{1,4000}) ([\w-]*),([\d.]*)\]/gm)];
  const [, , boot, uptime] = clock ?? [];
  return files.flatMap(([, encoded = '', itsBoot, itsUptime]) => {
    const text = attempt('reading a reservation', () => decode(encoded));
    if (!text) return [];
    const uptimeMs = Number(uptime) * 1000;
    const sinceWrittenMs = uptimeMs - Number(itsUptime) * 1000;
    // After a reboot, or a snapshot from before it was written, it is at least as old as the boot.
    const isSameBoot = Boolean(uptime && itsUptime) && boot === itsBoot && sinceWrittenMs >= 0;
    const ageMs = isSameBoot ? sinceWrittenMs : uptimeMs;
    // A snapshot also brings back the uptime, so there the hosts' clocks have a say too.
    const byHosts = isSameBoot && device.kind === 'phone' ? Infinity : text.endsAt + CLOCK_SKEW_MS - now;
    const isCopied = device.kind === 'emulator' && text.name !== device.name;
    return { ...text, ageMs, remainingMs: isCopied ? 0 : Math.min(text.forMs - ageMs, byHosts) };
  });
}

function decode(encoded: string): ReservationText {
  const text = JSON.parse(Buffer.from(encoded, 'base64url').toString()) as ReservationText;
  const { id, registry, name, holder, forMs, endsAt } = text;
  const areTexts = [id, registry, name, holder.owner, holder.user].every((each) => typeof each === 'string');
  if (areTexts && ID.test(id) && [forMs, endsAt].every(Number.isFinite)) return text;
  throw new Error('it is malformed');
}
