// npm run reference
import { writeFileSync } from 'node:fs';
import { wholeReference } from './pages.js';

writeFileSync('guides/reference.md', await wholeReference(process.cwd()));
