import { flagValue } from '../program.js';
import type { VirtualScreen } from '../screen/screen.js';
import type { Automation } from './automation.js';
import { dumpsysWindow } from './dumpsys.js';
import { inputCommand } from './input.js';
import type { Keyboards } from './keyboards.js';
import type { PhoneCommand } from './shell.js';

interface Phone {
  api: number;
  properties: Record<string, string>;
  screen: VirtualScreen;
  automation: Automation;
  keyboards: Keyboards;
}

export function systemCommands(phone: Phone): Record<string, PhoneCommand> {
  const { screen, keyboards } = phone;
  return {
    getprop: ([name]) => ({
      out: name
        ? `${phone.properties[name] ?? ''}\n`
        : Object.entries(phone.properties)
            .map(([key, value]) => `[${key}]: [${value}]\n`)
            .join(''),
    }),
    screencap: () => ({ out: screen.paint() }),
    uiautomator: phone.automation.uiautomator,
    input: inputCommand(screen),
    ime: keyboards.ime,
    settings: () => ({ out: `${keyboards.current}\n` }),
    am: (args) => ({ out: keyboards.broadcast(screen, flagValue(args, '-a'), flagValue(args, 'msg')) }),
    dumpsys: ([, section]) => ({ out: dumpsysWindow(screen, phone.api, section) }),
  };
}
