import { deviceApp } from '../lib/cli/device-app/index.js';
import { main } from '../lib/cli/main.js';

void main(deviceApp);
