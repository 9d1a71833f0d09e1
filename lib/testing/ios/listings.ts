/** What `simctl list`, `xcdevice list` and `devicectl list` print. */
import type { VirtualIphone } from './iphone.js';
import type { VirtualSimulator } from './simulator.js';

const osOf = ({ options }: VirtualSimulator): string => options.os ?? '18.2';

export function listForSimctl(all: VirtualSimulator[], args: string[]): string {
  const [, term = ''] = args.filter((word) => !word.startsWith('-')).map((word) => word.toLowerCase());
  const simulators = all.filter(({ state, options, udid }) =>
    `available ${state} ${options.name} ${udid}`.toLowerCase().includes(term),
  );
  const runtimes = [...new Map(all.map((each) => [each.runtime, osOf(each)]))];
  const on = (runtime: string): VirtualSimulator[] => simulators.filter((each) => each.runtime === runtime);
  if (!args.includes('--json') && !args.includes('-j')) {
    const lines = runtimes.flatMap(([runtime, os]) => [
      `-- iOS ${os} --`,
      ...on(runtime).map(({ options, udid, state }) => `    ${options.name} (${udid}) (${state}) `),
    ]);
    return `${['== Devices ==', ...lines].join('\n')}\n`;
  }
  const describe = ({
    udid,
    state,
    lastBootedAt,
    xcode,
    folder,
    options: { name },
  }: VirtualSimulator): object => {
    const deviceTypeIdentifier = `com.apple.CoreSimulator.SimDeviceType.${/ipad/i.test(name) ? 'iPad-Air' : /duo/i.test(name) ? 'iPhone-Duo' : 'iPhone-17'}`;
    return {
      [xcode.version < 27 ? 'lastBootedAt' : 'lastUsedAt']: lastBootedAt,
      dataPath: folder,
      udid,
      isAvailable: true,
      deviceTypeIdentifier,
      state,
      name,
    };
  };
  const devices = Object.fromEntries(runtimes.map(([runtime]) => [runtime, on(runtime).map(describe)]));
  return `${JSON.stringify({ devices }, null, 2)}\n`;
}

export function listForXcdevice(simulators: VirtualSimulator[], iphones: VirtualIphone[]): string {
  const mac = {
    simulator: false,
    available: true,
    platform: 'com.apple.platform.macosx',
    identifier: '00006000-000A1B2C3D4E5F60',
    name: 'My Mac',
  };
  const devices = simulators.map((each) => ({
    simulator: true,
    operatingSystemVersion: `${osOf(each)} (22C150)`,
    available: true,
    platform: 'com.apple.platform.iphonesimulator',
    identifier: each.udid,
    name: each.options.name,
  }));
  const phones = iphones.map(({ os, isConnected, udid, name }) => ({
    simulator: false,
    operatingSystemVersion: `${os} (22F76)`,
    interface: 'usb',
    available: isConnected,
    platform: 'com.apple.platform.iphoneos',
    identifier: udid,
    name,
  }));
  return `${JSON.stringify([...devices, ...phones, mac], null, 2)}\n`;
}

export function listForDevicectl(iphones: VirtualIphone[], simulators: VirtualSimulator[]): object[] {
  const simulated = simulators.map((each) => ({
    connectionProperties: { pairingState: 'paired', tunnelState: 'disconnected' },
    deviceProperties: { name: each.options.name, osVersionNumber: osOf(each) },
    hardwareProperties: { platform: 'iOS', reality: 'simulated', udid: each.udid },
    identifier: each.udid,
  }));
  return [...iphones.map(describeIphone), ...simulated];
}

/** One that is away stays listed, as booted. One that is not paired tells nothing about itself. */
function describeIphone(phone: VirtualIphone): object {
  const { name, os, udid, identifier, isConnected } = phone;
  if (!phone.isPaired)
    return {
      connectionProperties: { pairingState: 'unpaired', potentialHostnames: [], tunnelState: 'unavailable' },
      deviceProperties: { bootState: 'booted', ddiServicesAvailable: false },
      hardwareProperties: {},
      identifier,
    };
  return {
    connectionProperties: {
      pairingState: 'paired',
      potentialHostnames: [udid, identifier].map((id) => `${id}.coredevice.local`),
      transportType: isConnected ? 'wired' : undefined,
      tunnelState: isConnected ? (phone.log.length > 0 ? 'connected' : 'disconnected') : 'unavailable',
    },
    deviceProperties: {
      bootState: 'booted',
      developerModeStatus: phone.hasDeveloperMode ? 'enabled' : 'disabled',
      name,
      osVersionNumber: os,
    },
    hardwareProperties: {
      deviceType: /ipad/i.test(name) ? 'iPad' : 'iPhone',
      platform: 'iOS',
      reality: 'physical',
      udid,
    },
    identifier,
  };
}

export function tableForDevicectl(iphones: VirtualIphone[]): string {
  if (iphones.length === 0) return 'No devices found.\n';
  const rows = iphones.map(({ name, identifier, isConnected }) => {
    const state = isConnected ? 'available (paired)' : 'unavailable';
    return `${name}   ${name.replace(/\W+/g, '-')}.coredevice.local   ${identifier}   ${state}\n`;
  });
  return `Name   Hostname   Identifier   State\n----   --------   ----------   -----\n${rows.join('')}`;
}
