export type { PhoneOptions, VirtualPhone } from './android/phone.js';
export type { PhoneCommand, Reply } from './android/shell.js';
export type { SimulatorOptions, VirtualSimulator } from './ios/simulator.js';
export { findRealAdb, type Lab, type LabOptions, startLab } from './lab.js';
export type { Invocation, StandIn } from './program.js';
