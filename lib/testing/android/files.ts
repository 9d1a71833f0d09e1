import { createHash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { hostPath, type PhoneCommand, type Reply } from './adb/shell.js';
import type { Packages } from './packages.js';

/** `stat -c` and `sha256sum`, which also see the installed APKs. */
export function fileCommands(root: string, packages: Packages): Record<string, PhoneCommand> {
  const forEach = (paths: string[], describe: (content: Buffer, path: string) => string): Reply => {
    const reply = { out: '', err: '', status: 0 };
    for (const path of paths) {
      const content = existsSync(hostPath(root, path))
        ? readFileSync(hostPath(root, path))
        : packages.apkAt(path);
      if (content === undefined)
        Object.assign(reply, { err: `${path}: No such file or directory\n`, status: 1 });
      else reply.out += `${describe(Buffer.from(content), path)}\n`;
    }
    return reply;
  };
  const secondsOf = (path: string): string => {
    const app = [...packages.installed.values()].find((each) => each.path === path);
    return String(Math.floor((app ? (app.installedAt ?? 0) : statSync(hostPath(root, path)).mtimeMs) / 1000));
  };
  return {
    stat: ([, format = '', ...paths]) =>
      forEach(paths, ({ length }, path) =>
        format
          .replace('%s', String(length))
          .replace('%Y', () => secondsOf(path))
          .replace('%n', () => path),
      ),
    sha256sum: (paths) =>
      forEach(paths, (content, path) => `${createHash('sha256').update(content).digest('hex')}  ${path}`),
  };
}
