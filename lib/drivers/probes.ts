/** Asks many devices who they are, without letting the slowest hold up the list. */

import { setMaxListeners } from 'node:events';
import { ignoring } from '../base/debug.js';

/** How long a device gets to answer. A loaded emulator can take ten seconds, and is none the worse for it. */
export const ANSWER_MS = 15_000;
/** For a list that a person reads: it is printed within two seconds, also beside a hung device. */
export const QUICK_ANSWER_MS = 1500;

interface Inquiry {
  answer?: unknown;
  /** Absent once the question has been answered. */
  asking?: Promise<unknown>;
}

/** Remembers questions across listings, so that an answer that came too late for one is there for the next. */
export class DeviceProbes {
  /** Called when a device that a listing has gone without gives its first answer. */
  onLateAnswer: () => void = () => {};
  /** How long a listing waits for each answer. */
  patienceMs: number;
  /** Aborted when the survey is over. That hangs up on those who have not answered, which would keep the process alive. */
  readonly signal: AbortSignal;
  readonly #inquiries = new Map<string, Inquiry>();

  constructor(patienceMs: number, signal: AbortSignal) {
    this.patienceMs = patienceMs;
    this.signal = signal;
    // One listener for each device that is being asked.
    setMaxListeners(0, signal);
  }

  /** The latest answer, or undefined while there is none. A question that is still open is not asked again. */
  async ask<T>(subject: string, question: () => Promise<T>): Promise<T | undefined> {
    const inquiry = this.#inquiries.get(subject) ?? {};
    this.#inquiries.set(subject, inquiry);
    if (inquiry.asking && inquiry.answer) return inquiry.answer as T;
    inquiry.asking ??= question().then((answer) => Object.assign(inquiry, { answer, asking: undefined }));
    const { asking } = inquiry;
    let timer: NodeJS.Timeout | undefined;
    const timeUp = new Promise((resolve) => {
      timer = setTimeout(resolve, this.patienceMs);
    });
    await Promise.race([asking, timeUp]).finally(() => clearTimeout(timer));
    // A question fails only when the survey is closed.
    if (!inquiry.answer) asking.then(() => this.onLateAnswer()).catch(ignoring('asking a device'));
    return inquiry.answer as T | undefined;
  }

  /** Whether the subject has been asked, and has yet to give its first answer. */
  isAwaited(subject: string): boolean {
    return this.#inquiries.has(subject) && this.silenceOf(subject) === 'brief';
  }

  /** For a subject that gave no good answer: whether that is only because it has not had its time. */
  silenceOf(subject: string): 'brief' | undefined {
    return this.#inquiries.get(subject)?.answer ? undefined : 'brief';
  }
}

/** For a listing that something is decided by. Only one that is merely shown may go without a slow device. */
export function patiently<T>(work: (probes: DeviceProbes) => Promise<T>): Promise<T> {
  return withProbes(2 * ANSWER_MS, work);
}

export function withProbes<T>(patienceMs: number, work: (probes: DeviceProbes) => Promise<T>): Promise<T> {
  const over = new AbortController();
  return work(new DeviceProbes(patienceMs, over.signal)).finally(() => over.abort());
}
