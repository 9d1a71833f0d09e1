// Preloaded into the soak's clients, to strike where a signal from outside would rarely land: inside a commit.
const { ChildProcess } = require('node:child_process');
const fs = require('node:fs');
const { Socket } = require('node:net');

const [signal, ordinal] = (process.env.SOAK_FAULT ?? '').split(' ');
delete process.env.SOAK_FAULT;
let commits = 0;

function strike() {
  if (++commits !== Number(ordinal)) return;
  fs.writeSync(2, 'struck mid-commit\n');
  process.kill(process.pid, signal);
}

// After the state was read and written out, and before the rename.
const { fsyncSync } = fs;
fs.fsyncSync = (descriptor) => {
  strike();
  fsyncSync(descriptor);
};

// After the state was read, and before the compare-and-set is sent.
const { write } = Socket.prototype;
Socket.prototype.write = function (data, ...rest) {
  if (signal && String(data).includes("'HSET'")) strike();
  return write.call(this, data, ...rest);
};

const plants = process.env.SOAK_PLANTS?.match(/\S+/g) ?? [];
for (const name of plants) require('./plants.cjs')[name].plant();

// Keepers are started without NODE_OPTIONS, and must have the planted faults too.
if (plants.length > 0) {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    if (options.args.some((word) => word.endsWith('device-lease-background.cjs')))
      options.envPairs.push(`NODE_OPTIONS=--require ${__filename}`, `SOAK_PLANTS=${plants.join(' ')}`);
    return spawn.call(this, options);
  };
}
