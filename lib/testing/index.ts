export type { PhoneOptions, VirtualPhone } from './android/phone.js';
export type { AvdOptions } from './android/sdk.js';
export type { PhoneCommand, Reply } from './android/shell.js';
export type { SimulatorOptions, VirtualSimulator } from './ios/simulator.js';
export { findRealAdb, type Lab, type LabOptions, startLab } from './lab.js';
export type { Invocation, StandIn } from './program.js';
export { SampleApp } from './screen/sample-app.js';
export type { VirtualScreen } from './screen/screen.js';
export type { FieldState, View, VirtualApp, VirtualWindow } from './screen/view.js';
