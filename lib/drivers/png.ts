import { DeviceLeaseError } from '../base/errors.js';
import type { Size } from '../base/geometry.js';

const SIGNATURE = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a]);
const HEADER_BYTES = 24;

/** The picture in what a device sent. With several displays, Android puts a warning before it. */
export function pngIn(bytes: Buffer): Buffer {
  const start = bytes.indexOf(SIGNATURE);
  if (start >= 0 && bytes.length >= start + HEADER_BYTES) return bytes.subarray(start);
  const words = bytes.toString('utf8', 0, 200).trim();
  throw new DeviceLeaseError(
    'ACTION_FAILED',
    `the device gave no screenshot${words && `: ${words}`}`,
    'An app can forbid screenshots (FLAG_SECURE). device-ui still reads its elements.',
  );
}

export function pngSize(png: Buffer): Size {
  return { width: png.readUInt32BE(16), height: png.readUInt32BE(20) };
}
