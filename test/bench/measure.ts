import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Comparable between processes, unlike performance.now(). */
export const clockMs = () => Number(process.hrtime.bigint()) / 1e6;

export async function timed(r, [program, ...args], env = {}) {
  const where = { env: { ...r.lab.env, ...env }, cwd: r.worktree('main'), stdio: 'ignore', detached: true };
  const start = clockMs();
  const [status] = await once(spawn(program, args, where), 'exit');
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} exited ${status}`);
  return clockMs() - start;
}

/** The median time of each job. They take turns, so that a busy moment hits all alike. */
export async function interleaved(jobs, rounds = 41) {
  const times = jobs.map(() => []);
  for (let round = -2; round < rounds; round++) {
    for (const [index, job] of jobs.entries()) {
      const ms = await job();
      if (round >= 0) times[index].push(ms);
    }
  }
  return times.map(median);
}

/** The least that any wrapper written in Node can cost. */
export function threeLineWrapper(r) {
  const path = join(r.lab.folder, 'wrapper.cjs');
  const lines = [
    '#!/usr/bin/env node',
    "const { spawnSync } = require('node:child_process');",
    "process.exit(spawnSync(process.argv[2], process.argv.slice(3), { stdio: 'inherit' }).status);",
  ];
  writeFileSync(path, lines.join('\n'), { mode: 0o755 });
  return path;
}

export const ratio = (ours, base, unit = 'ms') =>
  `${(ours / base).toFixed(2)}× (${ours.toFixed(0)} ${unit} over ${base.toFixed(0)} ${unit})`;
