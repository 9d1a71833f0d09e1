import { boolean } from '../../base/readers.js';
import { option } from '../fields.js';

export const METRO = option(
  boolean,
  "--no-metro keeps a React Native or Expo project from getting the worktree's Metro port",
);
