/** Tools and their schemas, as they follow from the verbs. */
import type { Tool } from '@modelcontextprotocol/server';
import type { Schema } from '../base/readers.js';
import { TOOLS } from '../verbs/agents/tools.js';
import { loadVerb, type VerbName } from '../verbs/catalogue.js';
import { type Field, type Fields, WHICH_LEASE } from '../verbs/fields.js';
import type { Verb } from '../verbs/verb.js';
import { fieldsOf } from '../verbs/verb.js';
import { MEANINGS, SUMMARIES } from './texts.js';

export interface OfferedVerb {
  tool: string;
  name: VerbName;
  verb: Verb;
  /** The fields that a call may give. */
  fields: Fields;
  /** Every verb that the server offers, since a hint may name any. */
  peers: OfferedVerb[];
}

const WHICH: Fields = { as: WHICH_LEASE.as, device: WHICH_LEASE.device };

/** By tool. What the user has fixed of an acquisition is not offered. */
export async function loadOffers(fixed: string[]): Promise<Map<string, OfferedVerb[]>> {
  const offers = new Map<string, OfferedVerb[]>();
  const peers: OfferedVerb[] = [];
  for (const [tool, verbs] of Object.entries(TOOLS)) {
    const each = Object.entries(verbs).map(async ([key, names]): Promise<OfferedVerb> => {
      const name = key as VerbName;
      const verb = await loadVerb(name);
      const all = fieldsOf(verb);
      const own = (names as string[]).filter((field) => tool !== 'acquire' || !fixed.includes(field));
      const which = verb.needs !== 'host' ? WHICH : all.as ? { as: WHICH.as } : {};
      const fields = { ...Object.fromEntries(own.map((field) => [field, all[field]])), ...which } as Fields;
      // The app alone may say what to open.
      if (name === 'open') fields.target = { ...(all.target as Field), isRequired: false };
      return { tool, name, verb, fields, peers };
    });
    offers.set(tool, await Promise.all(each));
  }
  peers.push(...[...offers.values()].flat());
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
    return { name, description: SUMMARIES[usual.name], inputSchema, annotations } as Tool;
  }
  const choice = { type: 'string', enum: offers.map((offer) => offer.name), default: usual?.name };
  return {
    name,
    description: ['do is one of:', ...offers.map(signatureOf)].join('\n'),
    inputSchema: {
      type: 'object',
      properties: { do: choice, ...properties },
      required: usual ? undefined : ['do'],
    },
    annotations,
  } as Tool;
}

function signatureOf({ name, fields }: OfferedVerb): string {
  const own = Object.entries(fields).filter(([key]) => !(key in WHICH));
  const list = own.map(([key, { isRequired }]) => (isRequired ? key : `${key}?`)).join(', ');
  return [`${name}${list && `(${list})`}`, SUMMARIES[name]].filter(Boolean).join(': ');
}

/** The schema of a field that several verbs of a tool may have. */
function schemaOf(key: string, offers: OfferedVerb[]): Schema {
  const schemas = offers
    .filter(({ fields }) => key in fields)
    .map(({ fields }) => fields[key]?.type.schema ?? {});
  const [first = {}] = schemas;
  const isAgreed = schemas.every((each) => JSON.stringify(each) === JSON.stringify(first));
  // Some hosts refuse a list of types. Every such field takes text.
  return {
    ...(isAgreed && first),
    type: [first.type].flat()[0],
    description: MEANINGS[offers[0]?.tool ?? '']?.[key],
  };
}
