/** The files that a browser loads from `device-lease watch`. */
import { build } from 'esbuild';

export function buildWatchPage(outdir) {
  return build({
    entryPoints: ['main.ts', 'page.css', 'index.html', 'icon.svg'].map((name) => `lib/watch/page/${name}`),
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    format: 'esm',
    target: ['chrome111', 'firefox113', 'safari16.4'],
    outdir,
    logLevel: 'warning',
  });
}
