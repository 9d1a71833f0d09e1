// The phones as witnesses.
import { jobAt } from './scripts.js';

/**
 * Has a phone tell who acts on it, whose commands are still open then, and what state the act meets.
 * Returns a way to read that state.
 */
export function recordActs(phone, onAct) {
  const running = new Set();
  let helperSince;
  phone.packages.install(['package=soak.resident'], []);
  const state = () => ({
    device: phone.options.name,
    fontScale: phone.settings.font_scale,
    apps: [...phone.packages.installed.keys()].filter((id) => id.startsWith('soak.')),
    helperSince: phone.helper.isResident ? helperSince : undefined,
  });
  const record = (job, isOrphan, isLate = false) => {
    const act = {
      ...state(),
      job,
      at: Date.now(),
      isOrphan,
      isLate,
      alongside: [...running].map((each) => each.job),
    };
    onAct(act);
    return act;
  };

  const open = phone.open.bind(phone);
  phone.open = (service, dial) => {
    const [, x, y = 0] = /job=(\d+)/.exec(service) ?? /input tap (\d+) (\d+)/.exec(service) ?? [];
    const serve = open(service, dial);
    if (!x) return serve;
    const act = record(jobAt(x, y), service.includes('orphan'), service.includes(': late '));
    running.add(act);
    return (stream) => serve(stream.on('close', () => running.delete(act)));
  };

  const { input, am } = phone.commands;
  // A resident helper's taps come through no shell.
  phone.commands.input = (args, context) => {
    const job = args[0] === 'tap' && jobAt(args[1], args[2]);
    if (job && ![...running].some((act) => act.job === job)) record(job, false);
    return input(args, context);
  };
  phone.commands.am = (args, context) => {
    if (args.includes('sessionPort')) helperSince = Date.now();
    return am(args, context);
  };
  return state;
}
