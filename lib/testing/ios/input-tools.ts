/** Stand-ins for AXe and idb. */
import { text as readText } from 'node:stream/consumers';
import { areaOf, intersection, type Point, type Rect } from '../../base/geometry.js';
import { flagValue, type Invocation, type StandIn } from '../program.js';
import type { VirtualScreen } from '../screen/screen.js';
import { shownText, type View } from '../screen/view.js';
import type { VirtualSimulator } from './simulator.js';

const TYPES = {
  group: 'Group',
  text: 'StaticText',
  button: 'Button',
  field: 'TextField',
  switch: 'CheckBox',
  list: 'Group',
};
const KEYS: Record<string, string> = { 40: 'enter', 42: 'delete', 43: 'tab', 76: 'forward-delete' };

interface AxElement {
  type: string;
  children?: AxElement[];
}

function describe(view: View, clip: Rect, type: string = TYPES[view.kind]): AxElement[] {
  const area = intersection(view.rect, clip);
  if (areaOf(area) === 0) return [];
  const { x, y, width, height } = view.rect;
  const subrole = view.field?.isPassword ? 'AXSecureTextField' : view.kind === 'switch' ? 'AXSwitch' : null;
  const element = {
    type,
    role: `AX${type}`,
    subrole,
    AXLabel: view.field ? null : (view.text ?? null),
    // An empty field shows its placeholder as its value. Nothing tells which has the focus.
    AXValue: view.field ? shownText(view) : view.checked === undefined ? null : String(Number(view.checked)),
    AXUniqueId: view.id?.includes(':') ? null : (view.id ?? null),
    frame: view.rect,
    AXFrame: `{{${x}, ${y}}, {${width}, ${height}}}`,
    enabled: !view.disabled,
    children: (view.children ?? []).flatMap((child) => describe(child, area)),
  };
  return [element];
}

function tree({ screen, apps }: VirtualSimulator): AxElement[] {
  const text = apps.get(screen.window.app)?.CFBundleDisplayName ?? ' ';
  const whole = { x: 0, y: 0, ...screen.size };
  return describe({ kind: 'group', text, rect: whole, children: [screen.window.root] }, whole, 'Application');
}

function elementAt(screen: VirtualScreen, point: Point): AxElement | null {
  const view = screen.viewsAt(point).at(-1);
  return (view && describe(view, view.rect)[0]) ?? null;
}

/** idb lists what can be read out, without the containers. */
function flat(elements: AxElement[]): AxElement[] {
  return elements.flatMap(({ children = [], ...own }) => [
    ...(own.type === 'Group' ? [] : [own]),
    ...flat(children),
  ]);
}

function typeText(screen: VirtualScreen, text: string): void {
  const unknown = /[^\n -~]/u.exec(text)?.[0];
  if (unknown) throw new Error(`No keycode found for character: '${unknown}'`);
  for (const part of text.split(/(\n)/)) part === '\n' ? screen.press('enter') : screen.insert(part);
}

type Verbs = (simulator: VirtualSimulator, args: string[], run: Invocation) => Record<string, () => unknown>;

function standIn(simulators: VirtualSimulator[], verbsFor: Verbs): StandIn {
  return async (run) => {
    const udid = flagValue(run.args, '--udid');
    const args = run.args.toSpliced(run.args.indexOf('--udid'), 2).slice(run.args[0] === 'ui' ? 1 : 0);
    const simulator = simulators.find((each) => each.udid === udid);
    try {
      if (!simulator) throw new Error(`No simulator with UDID ${udid} was found.`);
      if (simulator.state !== 'Booted')
        throw new Error(`Simulator ${udid} is not booted. Current state: ${simulator.state}`);
      const verb = verbsFor(simulator, args.slice(1), run)[args[0] ?? ''];
      if (!verb) return 64;
      simulator.log.push({ at: Date.now(), words: args });
      const answer = await verb();
      if (answer !== undefined) run.out(`${JSON.stringify(answer)}\n`);
      return 0;
    } catch (error) {
      run.err(`Error: ${(error as Error).message}\n`);
      return 1;
    }
  };
}

export function standInAxe(simulators: VirtualSimulator[]): StandIn {
  return standIn(simulators, (simulator, args, run) => {
    const { screen } = simulator;
    const number = (flag: string): number => Number(flagValue(args, flag));
    const point = (prefix: string): Point => ({ x: number(`${prefix}x`), y: number(`${prefix}y`) });
    const [x = 0, y] = flagValue(args, '--point')?.split(',').map(Number) ?? [];
    return {
      'describe-ui': () => (y === undefined ? tree(simulator) : [elementAt(screen, { x, y }) ?? []].flat()),
      tap: () => screen.tap(point('-')),
      touch: () => screen.swipe(point('-'), point('-'), number('--delay') * 1000),
      swipe() {
        const [from, to] = [point('--start-'), point('--end-')];
        if (Math.min(from.x, from.y, to.x, to.y) < 0)
          throw new Error('Coordinates must be non-negative values.');
        if (from.x === to.x && from.y === to.y) throw new Error('Start and end points must be different.');
        screen.swipe(from, to, number('--duration') * 1000);
      },
      type: async () => typeText(screen, (await readText(run.stdin())).replace(/\n$/, '')),
      key: () => screen.press(KEYS[args[0] ?? ''] ?? `usage ${args[0]}`),
      'key-combo': () =>
        screen.press(number('--modifiers') === 227 && number('--key') === 4 ? 'select-all' : 'combo'),
      button: () => screen.press(args[0] ?? ''),
    };
  });
}

export function standInIdb(simulators: VirtualSimulator[]): StandIn {
  return standIn(simulators, (simulator, args) => {
    const { screen } = simulator;
    const point = (at: number): Point => {
      if (!/^\d+ \d+$/.test(args.slice(at, at + 2).join(' '))) throw new Error('invalid int value');
      return { x: Number(args[at]), y: Number(args[at + 1]) };
    };
    const durationMs = Number(flagValue(args, '--duration') ?? 0) * 1000;
    return {
      'describe-all': () => flat(tree(simulator)),
      'describe-point': () => elementAt(screen, point(0)),
      tap: () => screen.swipe(point(0), point(0), durationMs),
      swipe: () => screen.swipe(point(0), point(2), durationMs),
      text: () => typeText(screen, args.at(-1) ?? ''),
      key: () =>
        screen.press(
          args.join() === '4,--command' ? 'select-all' : (KEYS[args[0] ?? ''] ?? `usage ${args[0]}`),
        ),
      button: () => screen.press(args[0]?.toLowerCase() ?? ''),
    };
  });
}
