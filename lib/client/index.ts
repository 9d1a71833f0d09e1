export type { Platform, Provider } from '../base/device.js';
export { DeviceLeaseError, type ErrorCode } from '../base/errors.js';
export type { Point, Rect, Size } from '../base/geometry.js';
export type { Duration } from '../base/time.js';
export type {
  Appearance,
  AppInfo,
  CurrentApp,
  FrameStats,
  Orientation,
  PermissionChange,
} from '../drivers/apps.js';
export type { Key, Role } from '../drivers/controls.js';
export type { Finding } from '../drivers/driver.js';
export type { Recovery } from '../drivers/fleet.js';
export type { HostedOptions } from '../drivers/webdriver/capabilities.js';
export type { ExecOptions, ExecResult } from '../run/exec.js';
export type { Action, Direction } from '../ui/act/action.js';
export type { ActionResult } from '../ui/act/perform.js';
export type { Difference } from '../ui/diff.js';
export type { FindResult } from '../ui/find.js';
export type { Observation, UiElement, ViewOptions } from '../ui/render.js';
export type { Candidate } from '../ui/select/miss.js';
export { acquire } from './acquire.js';
export type { AppCalls, AppResult, InstallOptions, LogOptions, OpenOptions } from './apps.js';
export { type ArtifactOptions, type Artifacts, artifacts } from './artifacts.js';
export type { BootOptions } from './booting.js';
export { connect } from './connect.js';
export type { Device } from './device.js';
export { type Diagnosis, doctor } from './doctor.js';
export { type EventOptions, events, type HistoryEvent } from './events.js';
export { checkShellLine } from './hook.js';
export type { KeepAliveOptions } from './keep-alive.js';
export type { DeviceDescription, LeaseDescription, LeaseInfo } from './lease-info.js';
export { type ListedDevice, type ListedWaiter, type Listing, list, watchList } from './list.js';
export type { CallOptions, CommonOptions, LeaseOptions } from './options.js';
export { type Pool, type PoolOptions, pool } from './pool.js';
export { type Released, type ReleaseOptions, release } from './release.js';
export type { AcquireOptions } from './request.js';
export type { Target } from './screen/device-screen.js';
export type { ActOptions, LookOptions, Screenshot, ScreenshotOptions } from './screen/options.js';
export type { ReplayedStep, ReplayOptions, ReplayResult } from './screen/replay.js';
export { type SmokeOptions, type SmokeStep, smoke } from './smoke.js';
export type { RecordOptions, SystemCalls } from './system.js';
