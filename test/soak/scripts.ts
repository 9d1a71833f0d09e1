// What the soak's wrappers run. Each script names its job to the phones, and none fails by itself.

/** Commands that end by themselves, linger, ignore SIGTERM, keep the device busy, or leave an orphan that goes on acting. */
export function script(
  random,
  { id, size = 1, fontScale },
  { isLong = false, sets = false, installs = false } = {},
) {
  const members =
    size === 1
      ? [{ adb: 'adb', name: '$MOBILE_DEVICE_NAME' }]
      : Array.from({ length: size }, (_, index) => ({
          adb: `adb -s $MOBILE_DEVICE_ID_${index + 1}`,
          name: `$MOBILE_DEVICE_NAME_${index + 1}`,
        }));
  // The gate would hide a process that outlives its lease, so each also leaves a mark that goes round it.
  const onEach = (line) =>
    members.map(({ adb, name }) => `echo $job >> "$TMPDIR/marks-${name}" && ${adb} shell "${line} job=$job"`);
  const note = onEach(':').join(' && ');
  const loop = (rounds) => `i=0; while [ $((i += 1)) -le ${rounds} ]; do ${note} || exit 9; sleep 0.1; done`;
  // An orphan that used its device for ever would rightly keep its lease for ever, so in the end it only leaves marks.
  const marks = members.map(({ name }) => `echo $job >> "$TMPDIR/marks-${name}"`).join('; ');
  const acting = `for n in 1 2 3 4 5 6 7 8 9 10; do ${onEach(': orphan').join('; ')}; sleep 0.4; done`;
  const orphan = (prelude) =>
    `(${prelude}; ${acting}; while :; do ${marks}; sleep 0.4; done) >/dev/null 2>&1 & ${note}`;
  const rare = random.pick([`trap '' TERM; ${loop(6)}`, orphan(':'), orphan(':'), orphan("trap '' TERM")]);
  const busy = `${note} && ${onEach('sleep 0.6; :')[0]}`;
  const body = isLong
    ? `${note} && sleep 1 && ${note}`
    : random.pick([note, note, busy, `${note} && sleep 0.2`, loop(3), rare]);
  const setting = onEach(`settings put system font_scale ${fontScale}; :`).join(' && ');
  // It also updates the app that was there before, which makes that one no less its owner's.
  const installing = ['soak.job$job', 'soak.resident'].flatMap((app) =>
    onEach(`echo package=${app} > /data/local/tmp/a.apk; pm install /data/local/tmp/a.apk >/dev/null; :`),
  );
  return [
    `job=$((${id} + \${MOBILE_DEVICE_SHARD:-0}))`,
    ...(sets ? [`${setting} || exit 9`] : []),
    ...(installs ? [`${installing.join(' && ')} || exit 9`] : []),
    // Its last act is to print the time, which macOS's date cannot.
    `${body} && date +%s%3N`,
  ].join('; ');
}

/** It is silent for longer than the soak's leases may be idle before they give way. */
export const slowScript = ({ id }) =>
  `adb shell ': job=${id}' && sleep 2.2 && adb shell ': job=${id}' && date +%s%3N`;

/** A tap names its job by where it lands, at the top of the screen. */
export const pointOf = (id) => `${id % 1000},${Math.floor(id / 1000)}`;
export const jobAt = (x, y) => Number(x) + 1000 * Number(y);
