import type { VirtualScreen } from '../screen/screen.js';
import { bounds } from './hierarchy.js';

/** The focus moved from `windows` to `displays` in API 29. */
export function dumpsysWindow(screen: VirtualScreen, api: number, section: string | undefined): string {
  const { size, keyboard, window } = screen;
  const number = [...window.name]
    .reduce((hash, each) => (hash * 31 + each.charCodeAt(0)) % 2 ** 28, 7)
    .toString(16);
  const activity = `${window.app}/${window.app}.MainActivity`;
  const displays = [
    '  Display: mDisplayId=0',
    `    init=${size.width}x${size.height} 420dpi cur=${size.width}x${size.height} app=${size.width}x${size.height}`,
    ...(api >= 30
      ? [
          `      InsetsSource id=3 type=ime frame=${keyboard ? bounds(keyboard) : '[0,0][0,0]'} visible=${Boolean(keyboard)} flags=`,
        ]
      : []),
  ];
  const focus = [
    `  mCurrentFocus=Window{${number} u0 ${activity}}`,
    `  mFocusedApp=ActivityRecord{5d1e u0 ${activity} t12}`,
  ];
  const hasFocus = section === undefined || section === (api >= 29 ? 'displays' : 'windows');
  return `${[...(section === 'windows' ? [] : displays), ...(hasFocus ? focus : [])].join('\n')}\n`;
}
