// Preloaded into a process that poses as a host whose clock is wrong.
const { now } = Date;
Date.now = () => now() + Number(process.env.CLOCK_SKEW_MS);
