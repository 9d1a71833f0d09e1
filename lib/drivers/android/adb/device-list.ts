/** One line of `adb devices -l`. */
export interface AdbEntry {
  /** Our own request to connect to it is still open. adb calls it offline meanwhile. */
  isBeingConnected?: boolean;
  serial: string;
  state: string;
  /** Names one connection, where a serial is inherited by the next emulator on that port. */
  transportId?: string;
  /** `usb`, `product`, `model` and `device`, where present. */
  details: Record<string, string>;
}

const STATES =
  'device|offline|unauthorized|authorizing|connecting|bootloader|recovery|rescue|sideload|host|detached|unknown';
const STATE_AT_END = new RegExp(`\\s(${STATES})$`);
const BEFORE_DETAIL = / (?=(?:usb|product|model|device|transport_id):)/;
/** Some versions print a USB path without its `usb:`. */
const BARE_USB_PATH = / (\d+-[\d.]+)$/;

/** A serial, a product and a device may each hold spaces, and no tab sets them off in the long form. */
export function parseDeviceList(text: string): AdbEntry[] {
  return text.split(/\r?\n/).flatMap((line): AdbEntry | [] => {
    if (line.trim() === '' || line.startsWith('* ') || line.startsWith('List of devices')) return [];
    const [start = '', ...fields] = line.trimEnd().split(BEFORE_DETAIL);
    const usb = BARE_USB_PATH.exec(start);
    const head = start.slice(0, usb?.index);
    const details: Record<string, string> = Object.fromEntries(
      [...(usb ? [`usb:${usb[1]}`] : []), ...fields].map((field) => field.split(/:(.*)/s, 2)),
    );
    const state =
      /\s(no permissions)/.exec(head) ?? STATE_AT_END.exec(head) ?? /\s(\S+)$/.exec(head.slice(0, 500));
    if (!state) return [];
    const { transport_id: transportId, ...rest } = details;
    return {
      serial: head.slice(0, state.index).trimEnd(),
      state: state[1] as string,
      transportId,
      details: rest,
    };
  });
}

const PROBLEMS: Record<string, string> = {
  offline: 'is offline; wait for it, or reconnect it',
  unauthorized: 'is unauthorized; accept the USB debugging prompt on its screen',
  authorizing: 'is still authorizing; try again in a moment',
  connecting: 'is still connecting; try again in a moment',
  'no permissions': 'cannot be opened by this user; add a udev rule, or join the plugdev group',
  detached: 'is detached from this adb server; run adb attach',
};

/** Why commands cannot be pointed at this entry, if they cannot. */
export function problemWith(entry: AdbEntry, all: readonly AdbEntry[]): string | undefined {
  if (entry.state !== 'device')
    return PROBLEMS[entry.state] ?? `is in ${entry.state} mode; boot it into Android`;
  if (entry.serial === '(no serial number)') return 'has no serial number, so no command can be pinned to it';
  if (all.some((other) => other !== entry && other.serial === entry.serial)) {
    return 'shares its serial with another device, so no command can be pinned to it; unplug one';
  }
  return undefined;
}

export function formatEntry({ serial, state, details, transportId }: AdbEntry, isLong: boolean): string {
  if (!isLong) return `${serial}\t${state}\n`;
  const fields = { ...details, transport_id: transportId };
  const tail = (['usb', 'product', 'model', 'device', 'transport_id'] as const).flatMap((key) => {
    const value = (fields as Record<string, string | undefined>)[key];
    return value === undefined ? [] : `${key}:${value}`;
  });
  return `${[serial.padEnd(22), state, ...tail].join(' ')}\n`;
}
