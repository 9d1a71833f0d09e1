/** A verb's input is a set of fields. Its flags, help, checks, types and JSON Schema all follow from them. */

import { PLATFORMS } from '../base/device.js';
import { usageError } from '../base/errors.js';
import { validAvdPrefix } from '../base/pool-prefix.js';
import { anyObject, oneOf, type Reader, reader, readKeys } from '../base/readers.js';
import { leaseName } from '../lease/selection.js';
import { name } from './values.js';

/** The headings of a command's flags, in the order of its help. */
export const FLAG_GROUPS = {
  common: 'Common flags',
  other: 'Other flags',
  lease: 'Which lease',
  hosted: 'Hosted devices',
  general: 'General',
};
export type FlagGroup = keyof typeof FLAG_GROUPS;

/** The spelling of a flag that few callers need. */
export const UNCOMMON = { group: 'other' } as const;

/** How a command line differs from the rule that `allowPhysical` is `--allow-physical`. */
interface Spelling {
  flag?: string;
  alias?: string;
  /** Its heading in the help. Default: `common`. */
  group?: FlagGroup;
  /** A second flag takes a bare number of these, as `--ttl-minutes` does. */
  unit?: 'minutes' | 'seconds';
  /** That second flag's name, where it is not the first with the unit added. */
  unitFlag?: string;
  /** Alone the flag stands for the word `true`, and with `no-` for `false`. */
  isValueOptional?: boolean;
  /** It is an argument, and reads thus in a usage line: `<required>`, `[optional]`, `<several...>` or `[-- others...]`. */
  operand?: string;
}

export interface Field<Out = unknown, In = unknown, IsRequired extends boolean = boolean> extends Spelling {
  type: Reader<Out, In>;
  isRequired: IsRequired;
  /** Without it, only the typed client offers the field. */
  describe?: string;
  /** For `profile`: which part of a profile fills in the verb's other fields. */
  section?: 'acquire' | 'metro';
}

export type Fields = Record<string, Field>;

/** Its words count only after `--`, so that a name whose quotes were forgotten is still an error. */
export const isAfterDashes = (operand: string | undefined): boolean => operand?.startsWith('[-- ') === true;

export function option<Out, In>(
  type: Reader<Out, In>,
  describe?: string,
  spelling?: Spelling,
): Field<Out, In, false> {
  return { type, describe, isRequired: false, ...spelling };
}

export function required<Out, In>(
  type: Reader<Out, In>,
  describe?: string,
  spelling?: Spelling,
): Field<Out, In, true> {
  return { type, describe, isRequired: true, ...spelling };
}

type Shaped<F extends Fields, Values extends { [Name in keyof F]: unknown }> = {
  -readonly [Name in keyof F as F[Name]['isRequired'] extends true ? Name : never]: Values[Name];
} & { -readonly [Name in keyof F as F[Name]['isRequired'] extends true ? never : Name]?: Values[Name] };

/** What a caller writes. */
export type Given<F extends Fields> = Shaped<
  F,
  { [Name in keyof F]: Exclude<F[Name]['type']['given'], undefined> }
>;

/** What a handler gets. */
export type Input<F extends Fields> = Shaped<F, { [Name in keyof F]: ReturnType<F[Name]['type']> }>;

/** Every command takes `--as`, so that a sub-agent can add it to all. Those that show everybody's leases ignore it. */
export const NAME = {
  as: option(leaseName, "Which of the worktree's leases (default: MOBILE_DEVICE_AS)", { group: 'lease' }),
};
export const PLATFORM = { platform: option(oneOf(PLATFORMS), 'android or ios'), ...NAME };
export const OWNER = {
  ...PLATFORM,
  owner: option(name, 'Who holds the lease (default: this git worktree)', { group: 'lease' }),
};
export const WHICH_LEASE = {
  token: option(name, "Which lease (default: MOBILE_DEVICE_TOKEN, else the owner's)", { group: 'lease' }),
  ...OWNER,
  device: option(name, 'Which device of a lease that has several: its number, name or id', {
    group: 'lease',
  }),
};

export const AVD_PREFIX = {
  avdPrefix: option(
    reader<string>(name.schema, (value, place) => validAvdPrefix(name(value, place), place)),
    "The pool's AVDs are this, a dash and a number (default: MOBILE_AVD_POOL_PREFIX, or mobile-agent)",
    UNCOMMON,
  ),
};

/** Without a section, the dispatcher leaves the profile to the verb. */
export function profileOf(section?: Field['section']): Field<string, string, false> {
  const describe = 'Take options from this profile (default: MOBILE_DEVICE_PROFILE)';
  return { ...option(name, describe), section };
}

/** Every verb that acts on a device takes it. */
export const RECORD = { record: option(name, 'Append this step to a .flow file') };

/** Null counts as absent. `spell` gives a field's name as the caller wrote it. */
export function readInput<F extends Fields>(
  fields: F,
  given: unknown,
  spell: (name: string) => string = (key) => key,
): Input<F> {
  const readers = Object.fromEntries(Object.entries(fields).map(([key, { type }]) => [key, type]));
  const input = readKeys(anyObject(given, 'the options'), readers, spell, 'option');
  const missing = Object.keys(fields).find((key) => fields[key]?.isRequired && input[key] === undefined);
  if (missing) throw usageError(`${spell(missing)} is missing`, 'Add it and try again.');
  return input as Input<F>;
}
export function flagOf(name: string, { flag }: Partial<Field> = {}): string {
  return flag ?? (name === name.toLowerCase() ? name : name.replace(/[A-Z]/g, '-$&').toLowerCase());
}

/** The flag that takes a bare number, for a field that has a unit. */
export function unitFlagOf(flag: string, { unit, unitFlag }: Field): string | undefined {
  return unit && (unitFlag ?? `${flag}-${unit}`);
}
