import { deviceLease } from '../lib/cli/device-lease/index.js';
import { main } from '../lib/cli/main.js';

void main(deviceLease);
