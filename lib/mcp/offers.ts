/** Tools and their schemas, as they follow from the verbs. */
import type { Tool } from '@modelcontextprotocol/server';
import type { Schema } from '../base/readers.js';
import { TOOLS } from '../verbs/agents/tools.js';
import { loadVerb, type VerbName } from '../verbs/catalogue.js';
import { type Field, type Fields, WHICH_LEASE } from '../verbs/fields.js';
import type { Verb } from '../verbs/verb.js';
import { fieldsOf } from '../verbs/verb.js';
import { MEANINGS, SUMMARIES } from './texts.js';
import { inToolTerms } from './wording.js';

export interface OfferedVerb {
  tool: string;
  name: VerbName;
  verb: Verb;
  /** The fields that a call may give. */
  fields: Fields;
}

/** Every tool repeats them, so only `acquire` and the server's instructions say what they mean. */
const WHICH: Fields = {
  as: { ...WHICH_LEASE.as, describe: '' },
  device: { ...WHICH_LEASE.device, describe: '' },
};

/** By tool. What the user has fixed of an acquisition is not offered. */
export async function loadOffers(fixed: string[]): Promise<Map<string, OfferedVerb[]>> {
  const offers = new Map<string, OfferedVerb[]>();
  for (const [tool, verbs] of Object.entries(TOOLS)) {
    const each = Object.entries(verbs).map(async ([key, names]): Promise<OfferedVerb> => {
      const name = key as VerbName;
      const verb = await loadVerb(name);
      const all = fieldsOf(verb);
      const own = (names as string[]).filter((field) => tool !== 'acquire' || !fixed.includes(field));
      const which = verb.needs !== 'host' ? WHICH : all.as ? { as: WHICH.as } : {};
      const fields = { ...Object.fromEntries(own.map((field) => [field, all[field]])), ...which } as Fields;
      return { tool, name, verb, fields };
    });
    offers.set(tool, await Promise.all(each));
  }
  return offers;
}

export function defaultOf(offers: OfferedVerb[]): OfferedVerb | undefined {
  return offers.length === 1 ? offers[0] : offers.find(({ name, tool }) => name === tool);
}

export function describeTool(name: string, offers: OfferedVerb[]): Tool {
  const usual = defaultOf(offers);
  const names = new Set(offers.flatMap(({ fields }) => Object.keys(fields)));
  const properties = Object.fromEntries([...names].map((field) => [field, schemaOf(field, offers)]));
  const readOnlyHint = offers.every(({ verb }) => verb.acts === false);
  const annotations = readOnlyHint ? { readOnlyHint } : undefined;
  if (usual && offers.length === 1) {
    const required = [...names].filter((field) => usual.fields[field]?.isRequired);
    const inputSchema = { type: 'object', properties, ...(required.length > 0 && { required }) };
    return { name, description: summaryOf(usual), inputSchema, annotations } as Tool;
  }
  const choice = { type: 'string', enum: offers.map((offer) => offer.name), default: usual?.name };
  return {
    name,
    description: [
      'do is one of:',
      ...offers.map((offer) => `${signatureOf(offer)}: ${summaryOf(offer)}`),
    ].join('\n'),
    inputSchema: {
      type: 'object',
      properties: { do: choice, ...properties },
      required: usual ? undefined : ['do'],
    },
    annotations,
  } as Tool;
}

function summaryOf(offer: OfferedVerb): string {
  const declared = offer.verb.summary.replace(/^Print /, 'Show ').replace(/, or exit 1$/, '');
  return SUMMARIES[offer.name] ?? inToolTerms(declared, offer.fields);
}

function signatureOf({ name, fields }: OfferedVerb): string {
  const own = Object.entries(fields).filter(([key, field]) => field !== WHICH[key]);
  return `${name}(${own.map(([key, { isRequired }]) => (isRequired ? key : `${key}?`)).join(', ')})`;
}

/** The schema of a field that several verbs of a tool may have. */
function schemaOf(key: string, offers: OfferedVerb[]): Schema {
  const takers = offers.filter(({ fields }) => key in fields);
  const schemas = takers.map(({ fields }) => fields[key]?.type.schema ?? {});
  const [first = {}] = schemas;
  const isAgreed = schemas.every((each) => JSON.stringify(each) === JSON.stringify(first));
  const meanings = new Map<string, string[]>();
  for (const { name, fields } of takers) {
    const { describe: declared = '', type } = fields[key] as Field;
    const describe = (MEANINGS[name] as Record<string, string> | undefined)?.[key] ?? declared;
    const choices = (type.schema?.enum as string[] | undefined)?.join(', ');
    // A description that only lists what the schema has is left out.
    if (!describe || (isAgreed && describe.replace(' or ', ', ') === choices)) continue;
    const meaning = inToolTerms(describe, fields);
    meanings.set(meaning, [...(meanings.get(meaning) ?? []), name]);
  }
  const description = [...meanings].map(([meaning, verbs]) =>
    meanings.size > 1 ? `${verbs.join(', ')}: ${meaning}` : meaning,
  );
  // Some hosts refuse a list of types. Every such field takes text.
  return {
    ...(isAgreed && first),
    type: [first.type].flat()[0],
    description: description.join('. ') || undefined,
  };
}
