import { deviceSession } from '../lib/cli/device-session.js';
import { main } from '../lib/cli/main.js';

void main(deviceSession);
