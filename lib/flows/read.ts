/** Reads a whole flow, with those that it names, so that a fault in the last line is known before the first is run. */

import { existsSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { attempt } from '../base/debug.js';
import type { Platform } from '../base/device.js';
import { DeviceLeaseError, hasCode, usageError } from '../base/errors.js';
import { readUserFile } from '../base/files.js';
import { quote } from '../base/text.js';
import { withoutTypedText } from './credentials.js';
import { parseRecordedLine } from './recording.js';
import { signalChecks } from './signal-checks.js';
import { MAX_LINE_LENGTH, splitLine } from './split.js';
import { type CheckedStep, type PlannedStep, type StepLine, type StepReader, stepLines } from './step.js';
import {
  type DeclaredVariable,
  differsByPlatform,
  type GivenValues,
  isDeclaration,
  readDeclaration,
  validateDeclared,
  validateNamesNoSecret,
  valueOfVariable,
} from './variables/declarations.js';
import {
  MarkedLine,
  markedWords,
  namesWrittenIn,
  VariableValues,
  withNamesForMarks,
} from './variables/marks.js';

export const MAX_FLOW_BYTES: number = 16 * 2 ** 20;
const MAX_STEPS = 10_000;
const MAX_DEPTH = 8;
const NO_BREAK_SPACE = 'The line has a no-break space, as from a web page, which does not separate words.';

export interface Source {
  /** `-` is standard input. */
  file?: string;
  text?: string;
}

/** A flow's steps on each platform, or its fault there. */
export type PlanByPlatform = Map<Platform, PlannedStep[] | DeviceLeaseError>;

/** A line of a file: a step, or with `inner` the name of a flow to run in its place. */
interface Entry {
  step: PlannedStep;
  inner?: string;
}

interface FlowFile {
  file: string;
  path: string;
  /** As messages call it. */
  name: string;
  isSaved: boolean;
  variables: DeclaredVariable[];
  /** The lines that are steps. */
  lines: StepLine[];
  /** If it declares no variable, the first line on which each name is written as one. */
  undeclared?: Map<string, number>;
  /** By the values of its variables. */
  entries: Map<string, Promise<Entry[]>>;
}

/** One flow, as it is being put together. */
interface Plan {
  platform: Platform;
  steps: PlannedStep[];
  /** Counts the characters that variables have come to. */
  onFilled(length: number): void;
}

/** One reader serves a whole suite, and reads each file once, however many flows name it. */
export class FlowReader {
  readonly #call: StepReader;
  readonly #given: GivenValues;
  readonly #files = new Map<string | Source, Promise<FlowFile>>();
  readonly #declared = new Set<string>();
  readonly #checkSignal: () => Promise<void> | undefined;
  #differsByPlatform = false;

  /** `given` are for every flow that declares them. */
  constructor(call: StepReader, given: GivenValues = {}) {
    validateNamesNoSecret(given, call.secrets);
    this.#call = call;
    this.#given = given;
    this.#checkSignal = signalChecks(call.signal);
  }

  async read(source: Source, platform: Platform): Promise<PlannedStep[]> {
    let filled = 0;
    const onFilled = (length: number): void => {
      filled += length;
      if (filled > MAX_FLOW_BYTES)
        throw usageError(
          `the values in this flow come to over ${MAX_FLOW_BYTES / 2 ** 20} MB`,
          'Shorten them.',
        );
    };
    const plan: Plan = { platform, steps: [], onFilled };
    try {
      await this.#addSteps(plan, source, this.#given, []);
      return plan.steps;
    } catch (error) {
      if (!isMistake(error)) throw error;
      throw usageError(error.message.split('\n'), [...error.hint.split('\n'), 'Nothing was run.']);
    }
  }

  async readForEach(source: Source, platforms: readonly Platform[]): Promise<PlanByPlatform> {
    const plans: PlanByPlatform = new Map();
    for (const platform of platforms) {
      const [same] = this.#differsByPlatform ? [] : plans.values();
      const keepFault = (error: unknown): DeviceLeaseError => {
        if (hasCode(error, 'USAGE')) return error;
        throw error;
      };
      plans.set(platform, same ?? (await this.read(source, platform).catch(keepFault)));
    }
    return plans;
  }

  /** For when every flow has been read. */
  validateGivenValues(): void {
    validateDeclared(this.#given, this.#declared);
  }

  /** `around` has the flows that led here. It resolves to the variables of this flow and those within it. */
  async #addSteps(plan: Plan, source: Source, given: GivenValues, around: FlowFile[]): Promise<Set<string>> {
    const { file = 'the flow', text } = source;
    const isSaved = text === undefined && file !== '-';
    const path = isSaved ? resolve(this.#call.cwd, file) : file;
    const name = file === '-' ? 'standard input' : file;
    if (around.some((each) => each.path === path))
      throw usageError(`${name} runs itself`, 'Remove this line.');
    if (around.length > MAX_DEPTH) throw usageError(`flows are over ${MAX_DEPTH} deep`, 'Join some of them.');
    await this.#checkSignal();
    const key = text === undefined ? path : source;
    const opening = this.#files.get(key) ?? this.#open({ file, path, name, isSaved }, text, around.at(-1));
    this.#files.set(key, opening);
    const flow = await opening;
    validateBorrowsNoVariable(flow, around);
    const values = this.#valuesOf(flow, given, plan);
    const valuesKey = JSON.stringify([...values.byName.values()]);
    const entries = flow.entries.get(valuesKey) ?? this.#entriesOf(flow, values);
    flow.entries.set(valuesKey, entries);
    const declared = new Set(values.byName.keys());
    for (const { step, inner } of await entries) {
      try {
        if (inner) {
          const own = (step.input.vars ?? {}) as GivenValues;
          const within = await this.#addSteps(plan, { file: inner }, { ...given, ...own }, [...around, flow]);
          validateDeclared(own, within);
          for (const each of within) declared.add(each);
        } else if (plan.steps.push(step) > MAX_STEPS) throw tooLong();
      } catch (error) {
        throw isMistake(error) ? onLine(error, name, step.line) : error;
      }
    }
    return declared;
  }

  async #open(
    about: Pick<FlowFile, 'file' | 'path' | 'name' | 'isSaved'>,
    text: string | undefined,
    namedBy: FlowFile | undefined,
  ): Promise<FlowFile> {
    const { file, path, name, isSaved } = about;
    if (isSaved && attempt('looking at a flow', () => statSync(path).isDirectory()))
      throw usageError(`${name} is a folder`, `To run the flows in it: device-flow test ${quote(file)}`);
    if (text === undefined) this.#call.caller.limits?.validateFile(file, this.#call.cwd);
    if (namedBy?.isSaved && !existsSync(path))
      throw usageError(
        `cannot read ${name}: no such file`,
        'A flow line finds its file from the folder of the file that has the line.',
      );
    const flow: FlowFile = { ...about, variables: [], lines: [], entries: new Map() };
    const names = new Set<string>();
    for (const { line, content } of stepLines(text ?? readUserFile(path, MAX_FLOW_BYTES))) {
      await this.#checkSignal();
      try {
        if (content.length > MAX_LINE_LENGTH)
          throw usageError(`a line has at most ${MAX_LINE_LENGTH} characters`, 'Write one step a line.');
        if (isDeclaration(content)) {
          const variable = readDeclaration(content, line, names);
          flow.variables.push(variable);
          names.add(variable.name);
          this.#declared.add(variable.name);
          this.#differsByPlatform ||= differsByPlatform(variable);
        } else if (flow.lines.push({ line, content }) > MAX_STEPS) throw tooLong();
      } catch (error) {
        throw isMistake(error) ? onLine(error, name, line, remarksOn(content)) : error;
      }
    }
    if (flow.lines.length > 0) return flow;
    throw usageError(`${name} has no steps`, "Write one command a line, as in: tap 'Sign in'");
  }

  #valuesOf({ name, variables }: FlowFile, given: GivenValues, plan: Plan): VariableValues {
    const values = new VariableValues(this.#call.secrets, plan.onFilled);
    for (const variable of variables) {
      try {
        const value = valueOfVariable(variable, given, plan.platform, values);
        plan.onFilled(variable.name.length + value.length);
        values.byName.set(variable.name, value);
      } catch (error) {
        throw isMistake(error) ? onLine(error, name, variable.line) : error;
      }
    }
    return values;
  }

  async #entriesOf({ file, name, isSaved, lines }: FlowFile, values: VariableValues): Promise<Entry[]> {
    const call = this.#call;
    const names = new Set(values.byName.keys());
    const entries: Entry[] = [];
    for (const { line: number, content } of lines) {
      await this.#checkSignal();
      try {
        const line = await call.readStep(stepIn(content, names, values));
        call.caller.limits?.validateStep(line);
        if (isSaved) validateNoRefs(line);
        const named = innerFlowOf(line);
        // Like an import, it is named from the file that names it, wherever that is run.
        const isBeside = isSaved && line.name === 'flow' && named && !isAbsolute(named);
        const inner = isBeside ? join(dirname(file), named) : named;
        entries.push({ step: { ...line, file: name, line: number }, inner });
      } catch (error) {
        if (!isMistake(error)) throw error;
        throw onLine(withoutTypedText(error, content), name, number, remarksOn(content));
      }
    }
    return entries;
  }
}

/** A file with no `var` line would type `${USER}` as it stands, and pass, though a flow that runs it declares `USER`. */
function validateBorrowsNoVariable(flow: FlowFile, around: FlowFile[]): void {
  if (flow.variables.length > 0) return;
  for (const outer of around)
    for (const { name } of outer.variables) {
      flow.undeclared ??= firstUses(flow.lines);
      const line = flow.undeclared.get(name);
      if (line === undefined) continue;
      const error = usageError(`the variable ${name} is declared in ${outer.name}, but not in this file`, [
        `Add the line: var ${name}. To pass the value on, end the flow line with: --var ${name}=\${${name}}`,
        'If it is text, add that var line with any default, and put a backslash before the $.',
      ]);
      throw onLine(error, flow.name, line);
    }
}

function firstUses(lines: StepLine[]): Map<string, number> {
  const uses = new Map<string, number>();
  // A line that cannot be split gets its own error when it is read as a step.
  for (const { line, content } of lines)
    for (const name of attempt('splitting a line', () => namesWrittenIn(content)) ?? [])
      if (!uses.has(name)) uses.set(name, line);
  return uses;
}

/** A flow that declares no variable expands nothing. */
function stepIn(
  content: string,
  names: Set<string>,
  values: VariableValues,
): Parameters<StepReader['readStep']>[0] {
  if (!content.startsWith('{'))
    return names.size > 0 ? new MarkedLine(markedWords(content, names), values) : splitLine(content);
  if (names.size === 0 || !content.includes('${')) return parseRecordedLine(content);
  throw usageError(
    'a step in JSON takes no variables',
    'Write it as a command. If the $ is text, write \\u0024.',
  );
}

function remarksOn(content: string): string[] {
  return content.includes('\xa0') ? [NO_BREAK_SPACE] : [];
}

function isMistake(error: unknown): error is DeviceLeaseError {
  return error instanceof DeviceLeaseError && !hasCode(error, 'ABORTED');
}

function onLine(error: DeviceLeaseError, name: string, line: number, remarks: string[] = []): Error {
  return usageError(`${name} line ${line}: ${withNamesForMarks(error.message)}`.split('\n'), [
    ...remarks,
    ...withNamesForMarks(error.hint).split('\n'),
  ]);
}

function tooLong(): Error {
  return usageError(`a flow has at most ${MAX_STEPS} steps`, 'Split it.');
}

function innerFlowOf({ name, input, spell }: CheckedStep): string | undefined {
  if (!['flow', 'checkFlow', 'replay'].includes(name)) return undefined;
  const extra = Object.keys(input).find((key) => !['file', 'replay', 'vars'].includes(key));
  if (extra) throw usageError(`${spell?.(extra)} is not for a flow within a flow`, 'Leave it out.');
  return (input.file ?? input.replay) as string;
}

/** A flow that is piped in, or given as text, may follow a look under this lease. A file outlives it. */
function validateNoRefs({ input }: CheckedStep): void {
  const ref = [input.target, input.to, input.until, input.selector].find((each) =>
    /^\s*@e\d+\s*$/i.test(String(each)),
  );
  if (ref) throw usageError(`${ref} is a ref, which means nothing in another lease`, 'Use a selector.');
}
