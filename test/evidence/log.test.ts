import assert from 'node:assert/strict';
import { test } from 'node:test';
import { redactor } from '../../lib/access/journal.js';
import { OutputLog } from '../../lib/evidence/output/log.js';
import { OutputRedaction } from '../../lib/evidence/output/redaction.js';
import { StartAndEnd } from '../../lib/evidence/output/start-and-end.js';

const SECRET = 'zq7 wünsch-hunter22';
const ENV = { MOBILE_SECRET_PW: SECRET, GITHUB_TOKEN: 'ghs_abcdefgh', DEBUG_TOKEN: 'true' };
const KB = 1024;

/** A chunk is text or bytes for standard output, or a pair of that and its stream. */
function logOf(...chunks) {
  const log = new OutputLog(new OutputRedaction(ENV), () => {});
  for (const [data, stream = 'stdout'] of chunks.map((each) => [each].flat()))
    log.add(Buffer.from(data), stream);
  log.close();
  return log.text();
}

const filler = (bytes) => `${`${'.'.repeat(63)}\n`.repeat(Math.ceil(bytes / 64))}`.slice(0, bytes);

test('the start and the end are kept, however the bytes come', () => {
  const all = Buffer.from('abcdefghijklmnopqrstuvwxyz');
  for (let length = 0; length <= all.length; length++)
    for (let size = 1; size <= 12; size++) {
      const kept = new StartAndEnd(3, 5);
      const text = all.subarray(0, length);
      for (let at = 0; at < length; at += size) kept.add(text.subarray(at, at + size));
      const expected = length <= 8 ? `${text}` : `abc|${text.subarray(-5)}`;
      assert.equal(Buffer.concat(kept.pieces(Buffer.from('|'))).toString(), expected);
    }
});

test('secrets and credentials are hidden wherever a chunk ends, and whatever the other stream says meanwhile', () => {
  const text = Buffer.from(
    `a ${SECRET} b\nAuthorization: Bearer abc123def456\nghs_abcdefgh is true\nhttps://ann:pw9@host/x\n`,
  );
  for (let at = 0; at <= text.length; at++)
    assert.equal(
      logOf(text.subarray(0, at), ['other\n', 'stderr'], text.subarray(at)).replace('other\n', ''),
      'a %pw% b\nAuthorization: Bearer REDACTED\n%github_token% is true\nhttps://REDACTED@host/x\n',
    );
});

test('a line that has not ended is kept, without the first part of a secret', () => {
  assert.equal(logOf('waiting for the device'), 'waiting for the device');
  assert.equal(
    logOf(`typing ${SECRET.slice(0, 9)}`, ['get https://ann:pw', 'stderr']),
    'typing %pw%\nget https://***',
  );
});

test('the log is plain text, and colours hide no secret', () => {
  assert.equal(
    logOf(
      '\x1b[31mzq7 wün\x1b[0msch-hunter22\r\n\x1b]0;title\x07 10%\r 20%\n\x1b[',
      `${SECRET}\n\0\x07\tend\n`,
    )
      .split('\n')
      .filter((_, index) => index !== 3)
      .join('\n'),
    '%pw%\n 10%\n 20%\n\\u0000\\u0007\tend\n',
  );
  assert.doesNotMatch(logOf(`\x1b[${SECRET}\n`), /hunter/);
});

test('long output keeps its start and its end, and no cut leaves a part of a secret', () => {
  const line = `${SECRET} token=tok9tok9tok9tok9\n`;
  const half = (bytes) => [Buffer.from(line).subarray(0, bytes), Buffer.from(line).subarray(bytes)];
  for (const bytes of [12, 30]) {
    const [before, after] = half(bytes);
    const start = ['first\n', filler(256 * KB - 6 - before.length), before, after];
    const end = [before, after, filler(768 * KB - 6 - after.length), '\nlast\n'];
    const text = logOf(...start, filler(2048 * KB), ...end);
    assert.match(
      text,
      /^first\n[.\n]+\[device-lease left out a part here. The command printed 3.0 MB.\]\n[.\n]+last\n$/,
    );
    assert.ok(text.length > 950 * KB && text.length <= 1024 * KB);
  }
});

test('one endless line, and bytes that are no text, stay within the bound', () => {
  const line = logOf('first ', ...Array(40).fill(`${SECRET} `.repeat(2000)), ['other\n', 'stderr'], 'last\n');
  assert.match(line, /^other\nfirst %pw% .*\n\[device-lease left out.*\n.* last\n$/);
  assert.doesNotMatch(line, /zq7|nsch|r22/);
  const binary = logOf('first\n', ...Array(5).fill(`${'\0'.repeat(100 * KB)}\n`), 'last\n');
  assert.ok(Buffer.byteLength(binary) <= 1024 * KB);
  assert.deepEqual([binary.slice(0, 6), binary.slice(-5)], ['first\n', 'last\n']);
});

test('while the command runs, the log is a short draft with the same start and end', () => {
  const log = new OutputLog(new OutputRedaction(ENV), () => {});
  log.add(Buffer.from(`first\n${filler(2048 * KB)}${SECRET}\nlast`), 'stdout');
  const draft = log.text();
  log.close();
  assert.match(draft, /^first\n[.\n]+\[device-lease left out[^\n]*\n[.\n]+%pw%\nlast$/);
  assert.ok(draft.length < 100 * KB);
});

test("the environment's credentials are hidden in commands and steps, as they are in the output", () => {
  for (const name of ['CI_TOKEN', 'STRIPE_SECRET_KEY', 'GPG_PASSPHRASE', 'KEYSTORE_PASS', 'SIGNING_KEY']) {
    const env = { [name]: 'k9x2m4p7q', PROXY_BYPASS: 'localhost' };
    const [text, hidden] = ['upload k9x2m4p7q localhost', `upload %${name.toLowerCase()}% localhost`];
    assert.deepEqual([redactor(env)(text), new OutputRedaction(env).ofText(text)], [hidden, hidden]);
  }
});
