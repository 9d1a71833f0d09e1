/** How coding agents take part. */

import { answerHook, findUnleased } from '../../agents/hook.js';
import { boolean, exactText } from '../../base/readers.js';
import { option, required } from '../fields.js';
import { hostVerb } from '../verb.js';

const BLOCK = 2;

export const instructions = hostVerb({
  summary: "Print a standing rule for an agent's instructions",
  examples: ['device-lease instructions >> AGENTS.md', 'device-lease instructions --skill > SKILL.md'],
  input: { skill: option(boolean, 'Print it as a SKILL.md') },
  acts: false,
  async run({ skill }) {
    const { RULE, SKILL } = await import('../../agents/texts.js');
    return { text: skill ? SKILL : RULE };
  },
  text: ({ text }) => text.split('\n'),
});

export const checkShellLine = hostVerb({
  summary: 'Check a line of shell for device commands that would run without a lease',
  input: { line: required(exactText) },
  acts: false,
  run: ({ line }, call) => findUnleased(line, call.cwd, call),
});

export const hook = hostVerb({
  summary:
    "Block an agent's unwrapped device commands with exit 2, and release when its session ends; reads JSON",
  examples: [`echo '{"tool_input": {"command": "adb install app.apk"}}' | device-lease hook`],
  input: {},
  acts: false,
  // A broken hook must not stop an agent from working.
  onFailure: { status: 0 },
  run: (_, call) => answerHook(call),
  // Never `allow`, which could skip the user's own prompt.
  text: ({ isCursor, reason, message }) =>
    isCursor
      ? JSON.stringify(reason ? { permission: 'deny', agent_message: reason, user_message: reason } : {})
      : message
        ? JSON.stringify({ systemMessage: message })
        : '',
  status: ({ reason }) => (reason ? BLOCK : 0),
});
