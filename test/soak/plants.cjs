// Faults that are planted in the soak's clients on request, to show that the checker finds them.
const fs = require('node:fs');

/** Lets `spoil` change each object of one kind just before it is written out. */
function beforeWriting(isMeant, spoil) {
  const { stringify } = JSON;
  JSON.stringify = (value, ...rest) => {
    if (value && isMeant(value)) spoil(value);
    return stringify(value, ...rest);
  };
}

const inRegistry = (spoil) => beforeWriting(({ leases, queue }) => leases && queue, spoil);

const forgetSteps = (kind) =>
  inRegistry(({ leases, devices }) => {
    for (const each of [...leases.flatMap((lease) => lease.devices), ...Object.values(devices)])
      each.undo = each.undo.filter((step) => step.kind !== kind);
  });

/** `finds` is the violation that must follow. */
module.exports = {
  // The fence is that each commit deletes its rivals' pending files.
  'no-fence': {
    finds: 'overlap',
    plant() {
      const { unlinkSync } = fs;
      const own = `pending-${process.pid.toString(36)}-`;
      fs.unlinkSync = (path) =>
        path.includes('/pending-') && !path.includes(own) ? undefined : unlinkSync(path);
    },
  },
  'torn-group': {
    finds: 'partial grant',
    plant: () =>
      inRegistry((state) => {
        const group = state.leases.find(({ devices, ended }) => devices.length > 1 && !ended);
        const last = group?.devices.pop();
        state.events = state.events.filter(
          ({ label, name }) => label !== group?.label || name !== last?.device.name,
        );
      }),
  },
  'forget-settings': { finds: 'setting left', plant: () => forgetSteps('settings') },
  'forget-helper': { finds: 'helper left', plant: () => forgetSteps('helper') },
  'forget-apps': { finds: 'app left', plant: () => forgetSteps('apps') },
  // The list of the apps that the phone had at the grant loses one.
  'overlook-app': {
    finds: 'app wrongly removed',
    plant() {
      const decode = Buffer.prototype.toString;
      Buffer.prototype.toString = function (...args) {
        const text = decode.apply(this, args);
        const at = text.indexOf('Package [soak.resident]');
        return at < 0 ? text : text.slice(0, at) + text.slice(at).replaceAll('soak.resident', 'soak.other');
      };
    },
  },
  'no-doubts': {
    finds: 'trusted after a fault',
    plant: () =>
      beforeWriting(
        ({ doubts, endedAt }) => doubts && endedAt,
        (receipt) => Object.assign(receipt, { trusted: true, doubts: [] }),
      ),
  },
};
