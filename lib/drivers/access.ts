import type { AppiumSession, DeviceInfo, Hosted, UndoStep, Upkeep } from '../base/device.js';
import type { HelperRecord, ResidentHelper } from '../registry/notes.js';
import type { ToolOptions, ToolResult } from './tool.js';

export interface DeviceToolOptions extends Omit<ToolOptions, 'signal'> {
  /** Takes the output as it comes. Standard output is then left out of the result. */
  onOutput?(data: Buffer, stream: 'stdout' | 'stderr'): void;
  /** For a tool that must be allowed to finish its file: it gets SIGINT on this signal, and whenever it is stopped. */
  interrupt?: AbortSignal;
}

export type { HelperRecord, ResidentHelper };

export interface HelperNotes {
  /** As of this run's last commit. */
  readonly record: HelperRecord;
  /** The owner of the resident helper has ended. */
  readonly hasOrphan: boolean;
  update(changes: HelperRecord): Promise<void>;
  /** Records a resident helper and its clean-up, before it starts. Undefined while a wrapped command runs. */
  claim(resident: Omit<ResidentHelper, 'owner'>): Promise<ResidentHelper | undefined>;
  /** Runs while no other command reads the screen. A dump has that already, and must not call this. */
  alone<T>(work: () => Promise<T>): Promise<T>;
  /** As `alone`, after this access has ended: the lease is verified anew. */
  later(work: (access: DeviceAccess) => unknown): Promise<unknown>;
}

/** What a lease knows of the Appium session on its iPhone, as of this run's last commit. */
export interface AppiumNotes {
  session: AppiumSession | undefined;
  /** The app that the holder opened, and has not left. */
  appInFront: string | undefined;
  /** Records that a session is about to start. Resolves to a port for WebDriverAgent that no other lease has. */
  reserve(server: Hosted): Promise<number>;
  record(session: AppiumSession): Promise<void>;
}

/** Folders on an Android device that each shell line also looks for, which costs no call of its own. */
export interface FolderWatch {
  folders: string[];
  /** Those that the device did not have. */
  missing: Set<string>;
}

/** What a verified lease lets a driver do. Nothing that acts on a device can be had without one. */
export interface DeviceAccess {
  readonly device: DeviceInfo;
  /** Aborted when the lease is lost, or the caller gives up. */
  readonly signal: AbortSignal;
  readonly helper: HelperNotes;
  /** Set by a step that must notice when an app is replaced. */
  folderWatch?: FolderWatch;
  appium(): Promise<AppiumNotes>;
  /** Asks the registry once more. Call it just before anything that changes the device. */
  confirm(): Promise<void>;
  /** Looks for a device that is not at its address, and updates `device`. */
  relocate(): Promise<void>;
  /** Records what to undo when the lease ends. Call it before making the change. */
  addUndo(step: UndoStep): Promise<void>;
  /** As of this run's last commit. */
  readonly upkeep: Upkeep;
  changeUpkeep(change: (upkeep: Upkeep) => void): Promise<void>;
  /** Runs a host tool as one of the lease's processes, so that it cannot outlive the lease. */
  runTool(path: string, args: string[], options: DeviceToolOptions): Promise<ToolResult>;
}

export type UpkeepAccess = Pick<
  DeviceAccess,
  'device' | 'signal' | 'confirm' | 'relocate' | 'upkeep' | 'changeUpkeep'
>;
