export const MAX_DUMP_BYTES = 32 * 2 ** 20;
export const MAX_DEPTH = 1000;

/** A dump that cannot be trusted. The message completes "the dump …", and never quotes it. */
export class BadDump extends Error {}

export const truncated = (): BadDump => new BadDump('is cut short or malformed');
export const tooDeep = (): BadDump => new BadDump(`is nested deeper than ${MAX_DEPTH} levels`);
