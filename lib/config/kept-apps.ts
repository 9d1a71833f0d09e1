/** The value of `--keep-apps` and of `defaults.keepApps`. */
import { listOf, reader, wordReader } from '../base/readers.js';

const appIds = listOf(
  wordReader(
    "an app's id, such as com.example.app",
    (word) => word.length < 256 && /^[\w-]+(\.[\w-]+)+$/.test(word) && word,
  ),
);

export const allOrSomeApps = reader<boolean | string[], boolean | readonly string[]>(
  { anyOf: [{ type: 'boolean' }, appIds.schema] },
  (value, place) => (typeof value === 'boolean' ? value : appIds(value, place)),
  (word, place) => (/^(true|false)$/.test(word) ? word === 'true' : appIds.fromWord?.(word, place)),
);
