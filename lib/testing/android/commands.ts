import { PNG } from 'pngjs';
import type { PhoneCommand } from './shell.js';

interface Phone {
  properties: Record<string, string>;
}

export function systemCommands(phone: Phone): Record<string, PhoneCommand> {
  return {
    getprop: ([name]) => ({
      out: name
        ? `${phone.properties[name] ?? ''}\n`
        : Object.entries(phone.properties)
            .map(([key, value]) => `[${key}]: [${value}]\n`)
            .join(''),
    }),
    screencap: () => ({ out: PNG.sync.write(new PNG({ width: 108, height: 192 })) }),
  };
}
