export type { DeviceDescription, LeaseDescription, LeaseInfo } from '../access/lease-info.js';
export type { Artifacts } from '../acquire/hosted/artifacts.js';
export type { Released } from '../acquire/release.js';
export type { AppResult } from '../apps/identify.js';
export type { Claim, Platform } from '../base/device.js';
export { DeviceLeaseError, type ErrorCode } from '../base/errors.js';
export type { Point, Rect, Size } from '../base/geometry.js';
export type { Duration } from '../base/time.js';
export type { ExecResult } from '../confine/exec.js';
export type { BackendReport } from '../doctor/backends.js';
export type { Diagnosis } from '../doctor/diagnosis.js';
export type { SmokeStep } from '../doctor/smoke.js';
export type { AppInfo, CurrentApp, FrameStats, PermissionChange } from '../drivers/apps.js';
export type { Key, Role } from '../drivers/controls.js';
export type { Finding } from '../drivers/driver.js';
export type { Recovery } from '../drivers/fleet.js';
export type { HostedOptions, ProviderName as Provider } from '../drivers/hosted/providers.js';
export type { SettingName } from '../drivers/setting-values.js';
export type { Appearance, BiometricAction, Orientation, ShadeState } from '../drivers/system.js';
export type { Doubt, Receipt, ReceiptPart, TestFailure, TestResults } from '../evidence/receipt.js';
export type { Step } from '../evidence/step.js';
export type { SuiteCheck } from '../flows/check.js';
export type { ReplayedStep, ReplayResult } from '../flows/replay.js';
export type { Attempt, FlowReport, SuiteResult } from '../flows/report.js';
export type { FlowResult } from '../flows/run.js';
export type { FlowStep } from '../flows/run-steps.js';
export type { Priority } from '../lease/rules/request.js';
export type { HistoryEvent } from '../listing/events.js';
export type { ListedDevice, ListedLease, ListedWaiter, Listing } from '../listing/listing.js';
export type { OwnLease, OwnWaiter, Status } from '../listing/status.js';
export type { MetroStart } from '../metro/start.js';
export type { MetroStatus } from '../metro/status.js';
export type { Action, Direction } from '../screen/act/action.js';
export type { ActionResult } from '../screen/act/perform.js';
export type { GetResult } from '../screen/act/questions.js';
export type { Difference } from '../screen/diff.js';
export type { FindResult } from '../screen/find.js';
export type { Screenshot } from '../screen/pictures/screenshot.js';
export type { Observation, UiElement, ViewOptions } from '../screen/render.js';
export type { Candidate } from '../screen/select/miss.js';
export type { Shard, ShardLine, Shards } from '../sessions/shards.js';
export type { Pool } from '../verbs/leases/pool.js';
export type { Target } from '../verbs/screen/targets.js';
export type * from './apps.js';
export type { CallOptions, CommonOptions, LeaseOptions } from './ask.js';
export type * from './device.js';
export type * from './device-group.js';
export type {
  ActOptions,
  FlowOptions,
  LookOptions,
  ReplayOptions,
  ScreenshotOptions,
} from './device-screen.js';
export type { Expectation, ExpectOptions } from './expectation.js';
export * from './functions.js';
export { StepError } from './strict.js';
export type * from './system.js';
