/** Our own hints speak of commands and flags, where a model has tools and arguments. */

import { IN_ANY_STEP, IN_FLOWS, TOOLS } from '../verbs/agents/tools.js';
import { commandOf, VERB_NAMES } from '../verbs/catalogue.js';
import { type Field, flagOf } from '../verbs/fields.js';
import { fieldsOf } from '../verbs/verb.js';
import type { OfferedVerb } from './offers.js';

/** What is in double quotes is a screen's text or the caller's, and stays as it is. */
const MENTION =
  /"(?:[^"\\\n]|\\.)*"?|(?<![\w'"=/.-])(?:(?<!in the shell with )(device-[a-z]+)(?![\w/-]|\.\w)|--([a-z][a-z-]*))/g;
/** The next word of a command, without the punctuation of the sentence around it. */
const WORD = / ((?:'[^'\n]*'|\\')+|\S*[^\s.,;:)])/y;
/** An operand, as opposed to the sentence going on: quoted, in capitals, an id, a number or a position. */
const VALUE = /^('|-$|[A-Z]{2,}$|\d|\w+\.\w)/;

interface Mention {
  words: string;
  end: number;
}

/** A command that no tool can do stays a command, and a flag that the tool lacks a flag. */
export function inToolTerms(text: string, offer: OfferedVerb): string {
  const mentions = new RegExp(MENTION);
  let [reworded, from] = ['', 0];
  for (let found = mentions.exec(text); found; found = mentions.exec(text)) {
    const [, program, flag] = found;
    const end = mentions.lastIndex;
    const own = flag && keyOf(flag, offer);
    let mention: Mention | undefined;
    if (program) mention = readCommand(program, text, end, offer.peers) ?? wholeCommand(program, text, end);
    else if (own) mention = { words: `\`${own}\``, end };
    else if (flag === 'api' || flag === 'os') mention = { words: `the acquire tool's \`${flag}\``, end };
    // A hint that has named device-tap may go on with another of its actions.
    else if (flag === 'key') mention = readCommand('device-tap', text, found.index - 1, offer.peers);
    if (!mention) continue;
    const startsSentence = text.endsWith('. ', found.index);
    reworded +=
      text.slice(from, found.index) + mention.words.replace(/^the /, startsSentence ? 'The ' : 'the ');
    from = mentions.lastIndex = mention.end;
  }
  return reworded + text.slice(from);
}

/** Whether a hint still names a flag that the tool lacks, and that a flow's step may have. */
export function namesFlagOfStep(hint: string, { name }: OfferedVerb): boolean {
  const flags = [...IN_ANY_STEP, ...(IN_FLOWS[name] ?? [])].map((key) => flagOf(key));
  return name !== 'flow' && new RegExp(` --(no-)?(${flags.join('|')})\\b`).test(hint);
}

/** A command for the shell keeps its flags, even those that the tool has too. */
function wholeCommand(program: string, text: string, at: number): Mention {
  const [rest = ''] = /^(?: [a-z-]+)?(?: --[a-z-]+(?: [^\s-]\S*)?)*/.exec(text.slice(at, at + 500)) ?? [];
  return { words: program + rest, end: at + rest.length };
}

/** Also those that the user has fixed, which a call leaves out. */
function ownFields({ tool, name, verb, fields }: OfferedVerb): [string, Field][] {
  const listed: string[] = [...(TOOLS[tool]?.[name] ?? []), ...Object.keys(fields)];
  return Object.entries(fieldsOf(verb)).filter(([key]) => listed.includes(key));
}

function keyOf(flag: string, offer: OfferedVerb): string | undefined {
  return Object.entries(offer.fields).find(([key, field]) => flagOf(key, field) === flag)?.[0];
}

function wordAt(text: string, at: number): { word: string; end: number } {
  WORD.lastIndex = at;
  const word = WORD.exec(text)?.[1] ?? '';
  return { word, end: word ? WORD.lastIndex : at };
}

function readCommand(program: string, text: string, at: number, peers: OfferedVerb[]): Mention | undefined {
  const next = wordAt(text, at);
  const hasSubcommand = VERB_NAMES.some((name) => commandOf(name) === `${program} ${next.word}`);
  const command = hasSubcommand ? `${program} ${next.word}` : program;
  // In the catalogue's order, as a command line chooses among the verbs of one command.
  for (const name of VERB_NAMES.filter((each) => commandOf(each) === command)) {
    const offer = peers.find((each) => each.name === name || each.name === `${name}WhileServing`);
    const call = offer && readCall(offer, text, hasSubcommand ? next.end : at);
    if (call) return call;
  }
  return undefined;
}

/** Undefined if the words are not for this verb. */
function readCall(offer: OfferedVerb, text: string, start: number): Mention | undefined {
  const fields = ownFields(offer);
  const operands = fields.filter(([, { operand }]) => operand);
  const given: Record<string, unknown> = {};
  let end = start;
  for (;;) {
    let next = wordAt(text, end);
    const { word } = next;
    if (word.startsWith('--')) {
      const [key, field] = fields.find(([name, each]) => `--${flagOf(name, each)}` === word) ?? [];
      if (!key) return undefined;
      const isSwitch = field?.type.schema?.type === 'boolean';
      if (!isSwitch) next = wordAt(text, next.end);
      given[key] = isSwitch || (next.word ? unquote(next.word) : undefined);
    } else {
      const [key, field] = operands.shift() ?? [];
      const choices = (field?.type.schema?.enum ?? []) as string[];
      if (!key || !(VALUE.test(word) || choices.includes(word))) break;
      given[offer.name === 'open' ? 'app' : key] = word === '-' ? key.toUpperCase() : unquote(word);
    }
    end = next.end;
  }
  const isChosen = offer.verb.chosenBy?.some((key) => key in given) ?? true;
  return isChosen ? { words: describeCall(offer, given), end } : undefined;
}

function unquote(word: string): string {
  return word.replace(/'([^']*)'|\\(')/g, '$1$2');
}

function describeCall({ tool, name, fields }: OfferedVerb, given: Record<string, unknown>): string {
  const hasChoice = Object.keys(TOOLS[tool] ?? {}).length > 1 && name !== tool;
  const offered = Object.entries(given).filter(([key]) => key in fields);
  const args = JSON.stringify({ ...(hasChoice && { do: name }), ...Object.fromEntries(offered) });
  return `the ${tool} tool${args === '{}' ? '' : ` ${args}`}`;
}
