// A command succeeds only under its lease, and fails only with a cause.
import { busyUntil, lossBefore, meets, storiesIn } from './history.js';

export function* outcomes(journal) {
  for (const story of storiesIn(journal).values()) {
    const { id, steps, grants, acts, loss, freezes } = story;
    if (acts.length > 0 && grants.length === 0) yield `act without a grant: job ${id}`;
    else if (acts.some(({ device }) => !grants.some(({ name }) => name === device)))
      yield `wrong device: job ${id} was granted ${grants.map(({ name }) => name)}`;
    yield* success(story);
    const late = acts.find(({ isLate }) => isLate);
    if (late)
      yield `outlived its lease: a bare command of job ${id}, begun after the end, reached ${late.device}`;
    if (
      steps.some(({ name, status }) => ['bare', 'late'].includes(name) && status === 0) &&
      acts.length === 0
    )
      yield `success without an act: job ${id}`;

    const hasCause = (step) =>
      loss ||
      freezes.length > 0 ||
      lacksKeeper(story, step) ||
      journal.outages.some((outage) => strikes(outage, story, step));
    const mayFail = ({ name, status }) => status === 120 || name === 'late' || name === 'outliving';
    const failed = steps.find((step) => step.status && !mayFail(step) && !hasCause(step));
    if (failed)
      yield `failure without a fault: job ${id} exited ${failed.status}: ${saidBy(failed).slice(-300)}`;
    const crash = steps.find((step) => /This is a bug|\n {4}at /.test(saidBy(step)));
    if (crash) yield `crash: job ${id}: ${saidBy(crash)}`;
  }
}

function* success(story) {
  const { id, steps, acts } = story;
  const action = steps.find(({ name, status }) => ['session', 'exec', 'tap'].includes(name) && status === 0);
  if (!action) return;
  const loss = lossBefore(story, busyUntil(story, action));
  if (acts.length === 0) yield `success without an act: job ${id}`;
  else if (action.name !== 'tap' && !action.finishedAt)
    yield `success after a loss: job ${id} exited 0, though its command was cut short`;
  else if (loss) yield `success after a loss: job ${id} exited 0, though its lease was ${loss}`;
}

/** A keeper's death cuts what runs through it. Bare adb then fails until `env` has started another. A freeze excuses nothing. */
function lacksKeeper({ keeperStrikes, steps }, step) {
  const isMended = ({ to }) =>
    steps.some(
      ({ name, status, startedAt, endedAt }) =>
        name === 'env' && status === 0 && startedAt >= to && endedAt <= step.startedAt,
    );
  return keeperStrikes.some(
    (kill) =>
      kill.isKill &&
      kill.from <= step.endedAt &&
      !isMended(kill) &&
      (step.name === 'bare' || meets(kill, step)),
  );
}

/** A reboot is nothing to those who only wait, or who hold another device. */
function strikes(outage, { grants, device }, step) {
  if (!outage.device || outage.device === device) return meets(outage, step);
  const grant = grants.find(({ name }) => name === outage.device);
  return grant && meets(outage, { ...step, startedAt: Math.max(step.startedAt, grant.at) });
}

/** With `--json` an error goes to stdout. */
const saidBy = ({ stderr, stdout = '' }) => stderr + stdout;
