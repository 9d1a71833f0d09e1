// Node 20's test runner takes no glob and does not look for TypeScript files. Arguments narrow by path.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';

const filters = process.argv.slice(2);
const files = readdirSync('test', { recursive: true })
  .map((file) => `test/${file}`)
  .filter(
    (file) =>
      file.endsWith('.test.ts') && (filters.length === 0 || filters.some((part) => file.includes(part))),
  )
  .sort();
// Most tests wait on timers and child processes, so more files than cores can run at once.
const args = [
  '--import',
  'tsx',
  '--test',
  '--test-reporter=spec',
  '--test-concurrency=3',
  '--test-timeout=240000',
];
process.exit(spawnSync(process.execPath, [...args, ...files], { stdio: 'inherit' }).status ?? 1);
