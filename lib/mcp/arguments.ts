/** From a call's arguments, as hosts really send them, to a verb's input. */
import { usageError } from '../base/errors.js';
import { exactText, wrongValue } from '../base/readers.js';
import { PRESETS, TOOLS } from '../verbs/agents/tools.js';
import { type Field, readInput } from '../verbs/fields.js';
import { defaultOf, type OfferedVerb } from './offers.js';

type Arguments = Record<string, unknown>;

/**
 * Gemini CLI, Cline and Kiro add these to every tool for their own use, and can pass them on. They are named one by one,
 * since any other unknown argument is the model's mistake, and to ignore it would do something that was not meant.
 */
const ADDED_BY_HOSTS = ['wait_for_previous', 'task_progress', '__tool_use_purpose'];
/** A smaller number with no unit more likely means seconds, so the model is asked for the unit. */
const LEAST_QUOTED_MS = 1000;

export function chooseOffer(offers: OfferedVerb[], args: Arguments): OfferedVerb {
  const names = offers.map(({ name }) => name);
  if (args.do === undefined || args.do === null || offers.length === 1) {
    const usual = defaultOf(offers);
    if (usual) return usual;
    throw usageError('do is missing', `Give one of ${names.join(', ')}.`);
  }
  const word = typeof args.do === 'string' ? args.do.trim().toLowerCase() : undefined;
  const chosen = offers.find(({ name }) => name.toLowerCase() === word);
  if (chosen) return chosen;
  throw wrongValue('do', `one of ${names.join(', ')}`, args.do);
}

/** Refuses any field that is not offered, though the verb may have it. */
export function givenTo({ name, tool, fields }: OfferedVerb, args: Arguments): Arguments {
  const hasChoice = Object.keys(TOOLS[tool] ?? {}).length > 1;
  const entries = Object.entries(args)
    .filter(([key]) => !ADDED_BY_HOSTS.includes(key) && !(hasChoice && key === 'do'))
    .map(([key, value]) => [key, Object.hasOwn(fields, key) ? unquoted(value, fields[key] as Field) : value])
    .filter(([, value]) => value !== null);
  const given = tool === 'app' ? withApp(name, Object.fromEntries(entries)) : Object.fromEntries(entries);
  readInput(fields, given);
  return { ...PRESETS[name], ...given };
}

/** An app is `app` in every action, also where the verb takes it as its target or source. Results call it an id, so that is taken too. */
function withApp(name: string, given: Arguments): Arguments {
  const { id, ...rest } = given;
  const named = id === undefined || 'app' in given ? given : { ...rest, app: id };
  const { app, ...others } = named;
  if (name === 'install' && app !== undefined && !('source' in named)) return { ...others, source: app };
  if (name !== 'open' || 'target' in named) return named;
  if (app === undefined) throw usageError('app is missing', 'Give it, or a link as target.');
  return { ...others, target: exactText(app, 'app') };
}

/** Some hosts send every value as text, whatever the model wrote. A field of text keeps its text. */
function unquoted(value: unknown, { type: { schema } }: Field): unknown {
  const types = [schema?.type].flat();
  if (typeof value !== 'string' || types.every((type) => type === 'string')) return value;
  // A host that is written in Python may capitalise them.
  const parsed = parsedOrText(types.includes('boolean') ? value.toLowerCase() : value);
  if (!types.includes('string')) return parsed;
  // What takes text or a number is a key's code or a duration.
  return typeof parsed === 'number' && (types.includes('integer') || parsed >= LEAST_QUOTED_MS)
    ? parsed
    : value;
}

/** Text that is not JSON stays text, for the field's reader to refuse in its own words. */
export function parsedOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
