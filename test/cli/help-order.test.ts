import assert from 'node:assert/strict';
import { test } from 'node:test';
import { helpText } from '../../lib/cli/help.js';
import { commandOf, VERB_NAMES } from '../../lib/verbs/catalogue.js';
import { loadCommands } from '../../lib/verbs/words/commands.js';

const HEADINGS = ['Common flags:', 'Other flags:', 'Which lease:', 'Hosted devices:', 'General:'];

test('every help has all its flags, the common ones first', async () => {
  for (const program of new Set(VERB_NAMES.flatMap((name) => commandOf(name)?.split(' ')[0] ?? [])))
    for (const command of await loadCommands(program)) {
      const text = (await helpText(program, command)).join('\n');
      const part = text.slice(text.indexOf(`\n${HEADINGS[0]}`));
      const headings = part.match(/^[A-Z][\w ]+:$/gm) ?? [];
      assert.deepEqual(headings, [HEADINGS[0], ...HEADINGS.slice(1).filter((each) => part.includes(each))]);
      const flags = [...part.matchAll(/^ {2}(?:-\w, | {4})?--([\w-]+)/gm)].map(([, name]) => name);
      assert.deepEqual(flags.toSorted(), Object.keys(command.flags).sort(), command.title);
      if (!command.flags.provider) continue;
      const place = (name) => flags.indexOf(name);
      assert.ok(
        ['platform', 'device', 'ttl', 'label'].every((name) => place(name) < place('max-hold')),
        command.title,
      );
      assert.ok(place('max-hold') < place('provider'), command.title);
    }
});
