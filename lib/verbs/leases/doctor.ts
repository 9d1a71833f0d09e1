import { release } from 'node:os';
import type { Call } from '../../access/call.js';
import { DEBUG_HINT } from '../../base/debug.js';
import { ownVersion } from '../../base/programs.js';
import { boolean, oneOf } from '../../base/readers.js';
import { table } from '../../base/text.js';
import { BACKENDS, IOS_FAMILIES } from '../../config/config.js';
import { tryBackends } from '../../doctor/backends.js';
import { type Diagnosis, type DiagnosisScope, diagnose, diagnoseSocket } from '../../doctor/diagnosis.js';
import { smokeTest } from '../../doctor/smoke.js';
import { AVD_PREFIX, option, PLATFORM } from '../fields.js';
import { BACKEND } from '../screen/viewing.js';
import { askThroughSocket } from '../socket/exchange.js';
import { name } from '../values.js';
import { deviceVerb, hostVerb } from '../verb.js';

const SCOPE = {
  ...PLATFORM,
  iosFamily: option(oneOf(IOS_FAMILIES), 'Of iOS devices, count only iphone or ipad (default: all)'),
  ...AVD_PREFIX,
};

const WHICH_DEVICE = {
  ...SCOPE,
  device: option(name, 'With --smoke: this device'),
  allowPhysical: option(boolean, 'With --smoke: a physical phone will do'),
  tap: option(boolean, 'With --smoke: also tap a row in Settings, and check that the screen changes'),
  backend: option(oneOf(BACKENDS), 'With --smoke: helper also installs the helper on a phone'),
};

function diagnoseAll(call: Call, scope: DiagnosisScope): Promise<Diagnosis> {
  if (call.env.MOBILE_DEVICE_SOCKET)
    return diagnoseSocket(
      call,
      () => askThroughSocket({ input: {}, isCheck: true }, call) as Promise<string[]>,
    );
  return diagnose(call, scope, async () =>
    (await import('../../agents/check.js')).checkAgents(call.cwd, call.env),
  );
}

function renderFindings({ findings }: Diagnosis): string[] {
  return findings.flatMap(({ status, check, message, fix }) => [
    `${status.padEnd(8)} ${check}: ${message}`,
    ...(fix ? [`         ${fix}`] : []),
  ]);
}

export const doctor = hostVerb({
  summary: 'Check the tools, the registry and the capacity; changes nothing',
  examples: ['device-lease doctor', 'device-lease doctor --platform android --smoke'],
  input: SCOPE,
  acts: false,
  run: (scope, call) => diagnoseAll(call, scope),
  text: renderFindings,
  note: ({ ok }) => (ok ? undefined : DEBUG_HINT),
  status: ({ ok }) => (ok ? 0 : 1),
});

export const smoke = hostVerb({
  summary: 'Lease a running device, look at it and release it, timing each step',
  input: WHICH_DEVICE,
  acts: false,
  run: smokeTest,
});

export const doctorWithSmoke = hostVerb({
  summary: 'Check the set-up, and then try a device',
  input: {
    smoke: option(boolean, 'Also lease a running device, look at it, and print timings for a bug report'),
    ...WHICH_DEVICE,
  },
  chosenBy: ['smoke'],
  acts: false,
  async run({ smoke: _, ...which }, call) {
    const diagnosis = await diagnoseAll(call, which);
    const steps = await smokeTest(which, call);
    const system = `device-lease ${ownVersion()}, Node ${process.version}, ${process.platform} ${release()} ${process.arch}`;
    return { ...diagnosis, ok: diagnosis.ok && steps.every(({ ok }) => ok), system, smoke: steps };
  },
  text(result) {
    const rows = result.smoke
      .flatMap((step) => [
        step,
        ...(step.backends ?? []).map((each) => ({ ...each, step: `  ${each.backend}` })),
      ])
      .map(({ step, ok, durationMs, message }) => [step, ok ? 'ok' : 'failed', `${durationMs} ms`, message]);
    return [...renderFindings(result), '', result.system, ...table(['STEP', 'RESULT', 'TIME', 'NOTE'], rows)];
  },
  note: ({ ok }) => (ok ? undefined : DEBUG_HINT),
  status: ({ ok }) => (ok ? 0 : 1),
});

export const compareBackends = deviceVerb({
  summary: 'Read the screen with each backend that the device has',
  input: BACKEND,
  // No other action may change the screen meanwhile.
  acts: true,
  run: tryBackends,
});
