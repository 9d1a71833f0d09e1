/** Fills in a verb's input from a profile. Flags win, then variables, the user's profile, and the project's. */

import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Call } from '../../access/call.js';
import { usageError } from '../../base/errors.js';
import { duration, object, type Reader } from '../../base/readers.js';
import { takesOption } from '../../drivers/hosted/providers.js';
import { resolvePlatform } from '../../lease/selection.js';
import type { Field, Fields } from '../fields.js';
import { findProfiles, type Profile } from './sources.js';

type Values = Record<string, unknown>;
type Section = NonNullable<Field['section']>;

/** No profile may set these options, which say who asks or are a decision about one occasion. */
const NEVER = ['profile', 'owner', 'as', 'takeOver', 'reason', 'asIs'];

/** An option is closed to projects until it is named here, so that a cloned repository does not get a new one by accident. */
const FOR_PROJECTS: Record<Section, string[]> = {
  acquire: [
    ...['platform', 'count', 'os', 'api', 'iosFamily', 'label', 'ttl', 'maxHold', 'wait', 'exclusive'],
    ...['boot', 'window', 'fresh', 'restore', 'provider', 'app', 'otherApps', 'project', 'build', 'name'],
    ...['orientation', 'geolocation', 'timezone', 'language', 'locale', 'networkProfile', 'customNetwork'],
    ...['resign', 'tunnel', 'metro', 'yieldAfter', 'keepApps'],
  ],
  metro: ['project', 'kind', 'port', 'resetCache', 'timeout'],
};

const PATHS: Record<Section, string[]> = { acquire: ['app', 'otherApps'], metro: ['project'] };

/** Does nothing if none is named. The project's file is looked for from `cwd`. */
export async function applyProfile(
  section: Section,
  fields: Fields,
  input: Values,
  call: Call,
  cwd: string = call.cwd,
): Promise<void> {
  const name = (input.profile as string | undefined) ?? call.env.MOBILE_DEVICE_PROFILE;
  if (!name) return;
  const known: Fields =
    section === 'acquire'
      ? (await import('../leases/acquire-options.js')).ACQUIRE_OPTIONS
      : (await import('../metro/options.js')).METRO_OPTIONS;
  const layers = findProfiles({ ...call.context, cwd }, name).map((profile) => ({
    profile,
    values: readSection(profile, section, known),
  }));
  const provider = input.provider ?? layers.find(({ values }) => values.provider)?.values.provider;
  const variable = section === 'acquire' && !input.platform && resolvePlatform(call.context, {});
  for (const { profile, values } of layers) {
    for (const [key, value] of Object.entries(values)) {
      if (value === undefined) continue;
      if (profile.isProjects) validateForProject(profile, section, key, value, provider);
      if (input[key] !== undefined) continue;
      if (!fields[key]) call.notify(`the profile's ${key} does not apply to this command`);
      else if (key === 'platform' && variable) {
        input.platform = fields.platform?.type(variable, key);
        if (String(value) !== variable)
          call.notify(`MOBILE_DEVICE_PLATFORM=${variable} overrides the profile's ${value}`);
      } else if (key === 'platform')
        input.platform = fields.platform?.type(String(value), `${profile.place}.${section}.${key}`);
      else input[key] = PATHS[section].includes(key) ? beside(profile, value, section === 'metro') : value;
    }
  }
}

function readSection({ sections, place }: Profile, section: Section, known: Fields): Values {
  // In a call a bare number is milliseconds, which nobody means in a file.
  const inFile = ({ type }: Field): Reader<unknown> =>
    Array.isArray(type.schema?.type) ? (value, at) => type(duration(value, at), at) : type;
  const readers = Object.entries(known).flatMap(([key, field]) =>
    NEVER.includes(key) ? [] : [[key, inFile(field)]],
  );
  return object<Values>(Object.fromEntries(readers))(sections[section] ?? {}, `${place}.${section}`);
}

function validateForProject(
  { place }: Profile,
  section: Section,
  key: string,
  value: unknown,
  provider: unknown,
): void {
  const isAllowed =
    FOR_PROJECTS[section].includes(key) ||
    (key === 'allowPhysical' && value === false) ||
    (key === 'priority' && value !== 'high') ||
    // At a service it is a model. Elsewhere, a name is all that it takes to be lent a phone.
    (key === 'device' && provider !== undefined && !takesOption(provider, 'url'));
  if (isAllowed) return;
  throw usageError(
    `${place}.${section}.${key} is not for a project's file, which cannot widen what may be lent or say where anything is sent`,
    'Give it as a flag, or in a profile of the same name in your own configuration.',
  );
}

/** A path is read from the file's folder. An app may also be a reference or a URL, which stays as it is. */
function beside(profile: Profile, value: unknown, isAlwaysPath: boolean): unknown {
  if (Array.isArray(value)) return value.map((each) => beside(profile, each, isAlwaysPath));
  const path = resolve(dirname(profile.file), String(value));
  return isAlwaysPath || existsSync(path) ? path : value;
}
