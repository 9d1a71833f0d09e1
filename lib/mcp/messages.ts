/**
 * Stands between standard input and the SDK, and passes on only messages that the SDK can take. By itself, the SDK closes
 * the connection at an oversized message, which would end the lease, and leaves a malformed one unanswered.
 */
import { Transform } from 'node:stream';
import { type JSONRPCMessage, parseJSONRPCMessage } from '@modelcontextprotocol/server';
import { parsedOrText } from './arguments.js';

const MAX_MB = 10;
/** How much of each end of a message that cannot be parsed is searched for its id. */
const END_BYTES = 1024;
const NEWLINE = 10;
const PARSE_ERROR = -32_700;
const INVALID_REQUEST = -32_600;

const PLAIN = String.raw`(?:-?\d+|"(?:[^"\\]|\\.)*")`;
const PAIR = String.raw`\s*"\w+"\s*:\s*${PLAIN}\s*`;
const ID = String.raw`\s*"id"\s*:\s*(${PLAIN})\s*`;
/** Clients put the id before the parameters or after them. One that is inside them is not the message's. */
const ID_AT_START = new RegExp(String.raw`^\s*\{(?:${PAIR},)*${ID}[,}]`);
const ID_AT_END = new RegExp(String.raw`\}\s*,(?:${PAIR},)*${ID}(?:,${PAIR})*\}\s*$`);

type Refuse = (answer: JSONRPCMessage) => void;

/** Holds no more than the limit, however long a line is. */
export function soundMessages(refuse: Refuse, maxBytes: number = MAX_MB * 2 ** 20): Transform {
  let pieces: Buffer[] = [];
  let size = 0;
  const add = (piece: Buffer): void => {
    pieces.push(piece);
    size += piece.length;
    if (size <= maxBytes) return;
    const kept = Buffer.concat(pieces);
    if (kept.length > 2 * END_BYTES) pieces = [kept.subarray(0, END_BYTES), kept.subarray(-END_BYTES)];
  };
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      let start = 0;
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        add(chunk.subarray(start, end));
        const line = Buffer.concat(pieces).toString().trim();
        if (size > maxBytes) refuse(tooLarge(line));
        else if (line) this.push(soundLine(line, refuse));
        [pieces, size, start] = [[], 0, end + 1];
      }
      add(chunk.subarray(start));
      done();
    },
  });
}

/** Empty if the message was refused. */
function soundLine(line: string, refuse: Refuse): string {
  const value = parsedOrText(line);
  if (value === line) {
    refuse(errorFor(idIn(line), PARSE_ERROR, 'The message is not JSON. Send one object on each line.'));
    return '';
  }
  const { id, result, error } = Object(value);
  try {
    return `${JSON.stringify(withPlainArguments(parseJSONRPCMessage(value)))}\n`;
  } catch {
    // The id of a client's answer is one of ours, and could be taken for that of a request of its own.
    const why = 'The message is not one JSON-RPC 2.0 request, or is nested too deeply.';
    refuse(errorFor(result || error ? null : id, INVALID_REQUEST, why));
    return '';
  }
}

/** A host may quote a call's arguments as a whole, or send null for none. */
function withPlainArguments(message: JSONRPCMessage): JSONRPCMessage {
  if (!('method' in message) || message.method !== 'tools/call') return message;
  const given = message.params?.arguments;
  const plain = typeof given === 'string' ? parsedOrText(given || '{}') : given;
  return { ...message, params: { ...message.params, arguments: plain ?? {} } };
}

function tooLarge(ends: string): JSONRPCMessage {
  const why = `The message is over ${MAX_MB} MB, so nothing was done. Send less, or name a file.`;
  return errorFor(idIn(ends), INVALID_REQUEST, why);
}

function idIn(text: string): unknown {
  const [, id] = ID_AT_START.exec(text.slice(0, END_BYTES)) ?? ID_AT_END.exec(text.slice(-END_BYTES)) ?? [];
  return id && parsedOrText(id);
}

/** JSON-RPC answers with a null id where it cannot tell the request's. */
function errorFor(id: unknown, code: number, message: string): JSONRPCMessage {
  const isId = typeof id === 'string' || typeof id === 'number';
  return { jsonrpc: '2.0', id: isId ? id : null, error: { code, message } } as JSONRPCMessage;
}
