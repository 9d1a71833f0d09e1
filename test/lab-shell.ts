// npm run lab: a shell in which guides/getting-started.md can be followed with no SDK. It needs only Node, bash and git.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from '../lib/base/text.js';
import { rig } from './support/rig.js';

const cleanUps = [];
try {
  const { lab, ok } = await rig(
    { after: (cleanUp) => cleanUps.push(cleanUp) },
    {
      phones: [
        { name: 'Pixel_8' },
        { name: 'Pixel_9', os: '15', api: 35 },
        { name: 'My_Phone', serialNumber: 'R5CT1234' },
      ],
    },
  );
  const home = lab.env.HOME;
  const project = join(home, 'app');
  mkdirSync(project);
  writeFileSync(join(home, '.gitconfig'), '[user]\nname = lab\nemail = lab@example.com\n');
  writeFileSync(join(home, '.bashrc'), `PS1='lab \\w\\$ '\neval "$(device-lease shell bash)"\n`);
  await ok('git init -q && git commit -q --allow-empty -m "Start the app"', { cwd: project });

  // The shell inherits nothing but the terminal's type, so that no variable of the reader's leads it to a real device.
  const variables = Object.entries(lab.env).map(([name, value]) => quote(`${name}=${value}`));
  const enter = join(lab.folder, 'enter');
  writeFileSync(
    enter,
    `#!/bin/sh\ncd ${quote(project)} && exec env -i TERM="$TERM" ${variables.join(' ')} bash -i\n`,
    { mode: 0o755 },
  );

  console.log(`This shell has two virtual emulators, a virtual phone, and a git project in ~/app.
To join it from another terminal, run ${enter}
When you exit this shell, the lab and its home folder are deleted.`);
  const shell = spawn(enter, { stdio: 'inherit' });
  // An interactive shell ignores SIGTERM, and the lab must outlive the shell in order to clean up.
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(signal, () => shell.kill('SIGHUP'));
  const [status] = await once(shell, 'exit');
  process.exitCode = status ?? 1;
} finally {
  for (const cleanUp of cleanUps) await cleanUp();
}
