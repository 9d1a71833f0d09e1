import assert from 'node:assert/strict';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { ROOT } from './rig.js';

/** The official client, on our built server or on `command`. */
export async function connect(
  r,
  {
    flags = [],
    cwd = 'main',
    env = {},
    roots = undefined,
    options = {},
    command = undefined,
    host = 'test',
  } = {},
) {
  const [program, ...args] = command ?? [
    process.execPath,
    join(ROOT, 'dist/device-lease.cjs'),
    'mcp',
    ...flags,
  ];
  const transport = new StdioClientTransport({
    command: program,
    args,
    cwd: r.worktree(cwd),
    env: { ...r.lab.env, ...env },
  });
  const client = new Client(
    { name: host, version: '1' },
    { capabilities: roots ? { roots: {} } : {}, ...options },
  );
  if (roots)
    client.setRequestHandler('roots/list', () => ({
      roots: roots.map((each) => ({ uri: pathToFileURL(each).href })),
    }));
  await client.connect(transport);

  async function call(name, args = {}, how = {}) {
    const result = await client.callTool({ name, arguments: args }, how);
    assert.equal(result.structuredContent, undefined);
    return { ...result, text: result.content.flatMap(({ text }) => text ?? []).join('\n') };
  }
  const expecting =
    (isError) =>
    async (name, args = {}, pattern = /(?:)/) => {
      const result = await call(name, args);
      assert.equal(Boolean(result.isError), isError, `${name}: ${result.text}`);
      assert.match(result.text, pattern);
      return result;
    };
  return {
    client,
    pid: transport.pid,
    call,
    yes: expecting(false),
    no: expecting(true),
    close: () => client.close(),
  };
}
