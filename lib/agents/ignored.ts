/** Which of `init`'s files git ignores. Other worktrees and clones will not have those. */
import { basename } from 'node:path';
import { type Environment, findProgram } from '../base/programs.js';
import { runTool } from '../drivers/tool.js';

/** `names` are from `root`. Without git or a repository, nothing is ignored. */
export async function stepsForIgnored(names: string[], root: string, env: Environment): Promise<string[]> {
  const host = { env, cwd: root, config: {}, notify: () => {} };
  const { path } = findProgram('git', host);
  if (!path || names.length === 0) return [];
  const options = { input: names.join('\0'), timeoutMs: 30_000 };
  const { stdout } = await runTool(path, ['-C', root, 'check-ignore', '--stdin', '-z'], host, options);
  const ignored = stdout.split('\0').filter(Boolean);
  // A file of variables may hold secrets, so nobody is told to commit it.
  const mayHoldSecrets = (name: string): boolean => basename(name) === '.env';
  const groups = [
    [ignored.filter((name) => !mayHoldSecrets(name)), 'Commit with git add -f, or run init in each of them.'],
    [ignored.filter(mayHoldSecrets), 'Run init in each of them.'],
  ] as const;
  return groups
    .filter(([files]) => files.length > 0)
    .map(
      ([files, next]) =>
        `git ignores ${files.join(', ')}, which other worktrees and clones will lack. ${next}`,
    );
}
