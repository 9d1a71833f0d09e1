/** Works out, in a place's drafts, what setting up or removing would write. */
import { dirname, join } from 'node:path';
import { DeviceLeaseError, usageError } from '../base/errors.js';
import { AGENT_NAMES, type AgentName, partsOf, type SetUp, setUpOf } from './agents.js';
import type { Draft } from './drafts.js';
import { type RemovalNotes, type SetUpPart, UnreadableFile } from './part.js';
import { isInside, type SetUpPlace, shortName } from './place.js';

export interface Change {
  path: string;
  change: 'create' | 'edit' | 'delete';
  /** What is added or removed, as in `the hook`. */
  parts: string[];
}

type Direction = 'add' | 'remove';

/** Beside the skill, and only if there is something to note. */
const NOTES_FILE = 'before-init.json';

function reading<T>(place: SetUpPlace, part: SetUpPart, read: (text: string) => T): T {
  try {
    return read(place.drafts.open(part.path).text ?? '');
  } catch (error) {
    if (!(error instanceof UnreadableFile)) throw error;
    throw usageError(`${shortName(place, part.path)} ${error.message}`, 'Correct it and try again.');
  }
}

/** The file's text with the part added or removed. */
export function applied(
  place: SetUpPlace,
  part: SetUpPart,
  direction: Direction,
  notes: RemovalNotes = {},
): string {
  return reading(place, part, (text) =>
    direction === 'remove' && !isPresent(place, part) ? text : part[direction](text, notes),
  );
}

/** Nothing of ours is in a file that does not name us, so that need not parse. */
export function isPresent(place: SetUpPlace, part: SetUpPart): boolean {
  return reading(place, part, (text) => text.includes('device-lease') && part.isIn(text));
}

/** What the plan has left alone because the user edited it. A server or a hook that is there needs no update. */
export function editedParts(place: SetUpPlace, names: readonly AgentName[], direction: Direction): string[] {
  const edited = names
    .map((name) => setUpOf(name, place))
    .flatMap((setUp) =>
      direction === 'add' ? [...setUp.rule, setUp.skill] : [...partsOf(setUp), ...setUp.formerRule],
    )
    .filter(
      (part) =>
        isPresent(place, part) && applied(place, part, 'remove') === place.drafts.open(part.path).text,
    );
  return [...new Set(edited.map(({ name, path }) => `${name} in ${shortName(place, path)}`))];
}

export function isSetUp(place: SetUpPlace, { server, hooks }: SetUp): boolean {
  return [server, ...hooks].some((part) => isPresent(place, part));
}

/**
 * Throws, with every file that is at fault, unless all can be edited. A project may be set up for a colleague's agent, so
 * a file in the home folder is added to only for the agents in `usersOwn`.
 */
export function planChanges(
  place: SetUpPlace,
  names: readonly AgentName[],
  direction: Direction,
  usersOwn: readonly AgentName[],
): Change[] {
  const { drafts } = place;
  const faults = new Map<string, DeviceLeaseError>();
  const trying = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      if (!(error instanceof DeviceLeaseError)) throw error;
      faults.set(error.message, error);
    }
  };
  const stillUsed = direction === 'remove' ? sharedWithOthers(place, names) : new Set();
  const edited = new Map<Draft, Set<string>>();
  const personal = new Set<Draft>();
  const edit = (part: SetUpPart, notebook: Draft, way = direction): void => {
    const draft = drafts.open(part.path);
    if (part.isPersonal) personal.add(draft);
    if (stillUsed.has(draft) || !editDraft(place, part, way, notebook)) return;
    edited.set(draft, (edited.get(draft) ?? new Set<string>()).add(part.name));
  };
  const notebooks: Draft[] = [];
  for (const name of names) {
    trying(() => {
      const setUp = setUpOf(name, place);
      const notebook = drafts.open(join(dirname(setUp.skill.path), NOTES_FILE));
      if (!stillUsed.has(drafts.open(setUp.skill.path))) notebooks.push(notebook);
      // The shell's table follows the server's in one file, and must go first for the blank lines to come out right.
      const parts =
        direction === 'add'
          ? partsOf(setUp).filter(({ isPersonal }) => !isPersonal || usersOwn.includes(name))
          : [...(setUp.shell ?? []), ...partsOf(setUp), ...setUp.formerRule];
      for (const part of parts) trying(() => edit(part, notebook));
      for (const part of setUp.formerShell ?? []) trying(() => edit(part, notebook, 'remove'));
    });
  }
  if (direction === 'remove') for (const notebook of notebooks) notebook.text = undefined;
  const outside = place.isHome
    ? []
    : drafts.changed.filter((draft) => !isInside(place, draft.path) && !personal.has(draft));
  for (const { path } of outside)
    trying(() => {
      throw usageError(
        `a link leads out of the project, to ${path}`,
        'Run init in the project that has that file, use --user, or replace the link with a copy.',
      );
    });
  if (faults.size > 0)
    throw usageError(
      [...faults.keys()],
      ['Nothing was written.', ...new Set([...faults.values()].map(({ hint }) => hint))],
    );
  return drafts.changed.map((draft) => ({
    path: draft.path,
    change: draft.before === undefined ? 'create' : draft.text === undefined ? 'delete' : 'edit',
    parts: [...(edited.get(draft) ?? ['notes for --remove'])],
  }));
}

/** Edits a part's draft, and the notes that `--remove` will need. Returns whether the draft changed. */
function editDraft(place: SetUpPlace, part: SetUpPart, direction: Direction, notebook: Draft): boolean {
  const draft = place.drafts.open(part.path);
  const book = readNotes(place, notebook);
  const key = shortName(place, draft.path);
  const notes = { ...book[key] };
  const text = applied(place, part, direction, notes);
  const isChanged = text !== (draft.text ?? '');
  if (isChanged) {
    if (draft.text === '') notes.file = '';
    draft.text = text === '' && notes.file === undefined ? undefined : text;
    if (text === '') delete notes.file;
  }
  const kept = Object.entries({ ...book, [key]: notes }).filter(([, each]) => Object.keys(each).length > 0);
  if (JSON.stringify(notes) !== JSON.stringify(book[key] ?? {}))
    notebook.text = kept.length > 0 ? `${JSON.stringify(Object.fromEntries(kept), null, 2)}\n` : undefined;
  return isChanged;
}

/** Several agents read one AGENTS.md and one skill. */
function sharedWithOthers(place: SetUpPlace, leaving: readonly AgentName[]): Set<Draft> {
  const staying = AGENT_NAMES.filter((name) => !leaving.includes(name))
    .map((name) => setUpOf(name, place))
    .filter((setUp) => isSetUp(place, setUp));
  return new Set(staying.flatMap(partsOf).map(({ path }) => place.drafts.open(path)));
}

function readNotes(place: SetUpPlace, { path, text = '{}' }: Draft): Record<string, RemovalNotes> {
  try {
    const book: Record<string, RemovalNotes> = JSON.parse(text);
    // They are written back into the user's files.
    if (
      Object.values(book)
        .flatMap(Object.values)
        .every((note) => /^(\s*|added|found)$/.test(note))
    )
      return book;
  } catch {
    // Reported below.
  }
  throw usageError(
    `${shortName(place, path)} is damaged`,
    'Delete it. It only says what was empty before init.',
  );
}
