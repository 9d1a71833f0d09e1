/** simctl has no tree and no input. These are the command lines of the two tools that do. */
import type { Point } from '../../base/geometry.js';

export interface InputTool {
  name: 'axe' | 'idb';
  tree: string[];
  elementAt(point: Point): string[];
  tap(point: Point): string[];
  hold(point: Point, seconds: number): string[];
  swipe(from: Point, to: Point, seconds: number): string[];
  /** A USB HID usage. */
  key(usage: number): string[];
  selectAll: string[];
  button(name: 'home' | 'lock'): string[];
  type(text: string): { args: string[]; input?: string };
}

const words = (line: string): string[] => line.split(' ');

export const AXE: InputTool = {
  name: 'axe',
  tree: ['describe-ui'],
  elementAt: ({ x, y }) => words(`describe-ui --point ${x},${y}`),
  tap: ({ x, y }) => words(`tap -x ${x} -y ${y}`),
  hold: ({ x, y }, seconds) => words(`touch -x ${x} -y ${y} --down --up --delay ${seconds}`),
  swipe: (from, to, seconds) =>
    words(
      `swipe --start-x ${from.x} --start-y ${from.y} --end-x ${to.x} --end-y ${to.y} --duration ${seconds}`,
    ),
  key: (usage) => words(`key ${usage}`),
  selectAll: words('key-combo --modifiers 227 --key 4'),
  button: (name) => ['button', name],
  type: (input) => ({ args: ['type', '--stdin'], input }),
};

export const IDB: InputTool = {
  name: 'idb',
  tree: words('ui describe-all --json'),
  elementAt: ({ x, y }) => words(`ui describe-point ${x} ${y}`),
  tap: ({ x, y }) => words(`ui tap ${x} ${y}`),
  hold: ({ x, y }, seconds) => words(`ui tap ${x} ${y} --duration ${seconds}`),
  swipe: (from, to, seconds) => words(`ui swipe ${from.x} ${from.y} ${to.x} ${to.y} --duration ${seconds}`),
  key: (usage) => words(`ui key ${usage}`),
  selectAll: words('ui key 4 --command'),
  button: (name) => ['ui', 'button', name.toUpperCase()],
  type: (text) => ({ args: ['ui', 'text', '--', text] }),
};
