import { deviceTap } from '../lib/cli/device-tap.js';
import { main } from '../lib/cli/main.js';

void main(deviceTap);
