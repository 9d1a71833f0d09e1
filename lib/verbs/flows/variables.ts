/** `--var NAME=VALUE`, which the client and the MCP tool take as an object. */
import { usageError } from '../../base/errors.js';
import { anyObject, reader } from '../../base/readers.js';
import { MAX_LINE_LENGTH } from '../../flows/split.js';
import type { GivenValues } from '../../flows/variables/declarations.js';
import { VARIABLE_NAME } from '../../flows/variables/marks.js';
import { option } from '../fields.js';
import { textUpTo } from '../values.js';

const valueText = textUpTo(MAX_LINE_LENGTH);

/** What is wrong is not repeated, since it may be a password. */
function wrongName(place: string): Error {
  return usageError(
    `${place} needs a name and a value`,
    'A name has letters, digits and _, as in USER_2=ann.',
  );
}

const values = reader<GivenValues, Record<string, string | number | undefined>>(
  anyObject.schema,
  (given, place) =>
    Object.fromEntries(
      Object.entries(anyObject(given, place)).flatMap(([name, value]) => {
        if (!VARIABLE_NAME.test(name)) throw wrongName(place);
        if (value === undefined || value === null) return [];
        return [[name, Number.isFinite(value) ? String(value) : valueText(value, `the value of ${name}`)]];
      }),
    ),
);

values.fromWords = (words, place) =>
  Object.fromEntries(
    words.map((word) => {
      const at = word.indexOf('=');
      if (at < 0) throw wrongName(place);
      return [word.slice(0, at), word.slice(at + 1)];
    }),
  );

export const VARIABLES = {
  vars: option(values, "Set a flow's variable, as NAME=VALUE; repeat it for more", { flag: 'var' }),
};
