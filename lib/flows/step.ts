/** What flows need of the verbs, which lie above them: a way to read a step, and to run it. */
import type { Call, Caller } from '../access/call.js';
import type { Refusal } from '../base/errors.js';
import type { Lines } from '../base/text.js';
import type { CallWithEvidence } from '../evidence/evidence.js';
import type { MarkedLine } from './variables/marks.js';

/** A line that has been checked as far as it can be without a device. */
export interface CheckedStep {
  /** Its verb. */
  name: string;
  input: Record<string, unknown>;
  /** A field's name as the line wrote it. */
  spell?(name: string): string;
  notes: string[];
  acts: boolean;
  /** `defaults` fill in those fields that the verb has and the line leaves out. */
  run(defaults: Record<string, unknown>, caller: Caller): Promise<StepAnswer>;
}

export interface StepAnswer {
  result: unknown;
  refusal?: Refusal;
  /** What its command would have printed, and exited with. */
  text: Lines | Uint8Array;
  status: number;
}

export interface PlannedStep extends CheckedStep {
  /** The file's name as the caller, or the flow around it, wrote it. */
  file: string;
  line: number;
}

export interface StepReader extends Call {
  /** Takes a command's words, or the fields of a recorded action. */
  readStep(step: string[] | MarkedLine | Record<string, unknown>): Promise<CheckedStep>;
}

export type FlowCall = StepReader & CallWithEvidence;

export interface StepLine {
  line: number;
  content: string;
}

/** The lines of a flow or a recording that are neither blank nor comments. They come one by one, since there may be millions. */
export function* stepLines(text: string): Generator<StepLine> {
  let line = 0;
  for (const [raw] of text.matchAll(/[^\r\n]*(?:\r\n?|\n|$)/g)) {
    line++;
    // Files that were joined with cat each bring their own byte-order mark, which trim removes.
    const content = raw.trim();
    if (!/^(#|\/\/|$)/.test(content)) yield { line, content };
  }
}
