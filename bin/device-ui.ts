import { deviceUi } from '../lib/cli/device-ui.js';
import { main } from '../lib/cli/main.js';

void main(deviceUi);
