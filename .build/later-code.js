/**
 * esbuild declares every function of every module at the top of its script, and V8 then loads and creates them all at each
 * start. So the modules that a quick command does not need are moved into one inner function, which V8 leaves alone until
 * it is called. That function sees the other modules' variables, so no module exists twice.
 */

/** How esbuild writes `import()` or `require()` of an ES module, and of a CommonJS one. */
const LOADING = /\((init_[\w$]+)\(\), (?:[\w$]+|__toCommonJS\([\w$]+\))\)|\b(require_[\w$]+)\(\)/g;
const LOADER = /\b(?:init|require)_[\w$]+(?= = __(?:esm|commonJS)\()/g;

/** `text` is a bundle that is not minified. `inputs` are its metafile's, and `first` are the modules to keep at the top. */
export function putOffOthers(text, inputs, first) {
  const kept = new Set(first);
  for (const file of kept)
    for (const { path, kind, external } of inputs[file].imports)
      if (kind === 'import-statement' && !external) kept.add(path);

  let [early, later, isLater] = ['', '', false];
  for (const line of text.split(/^/m)) {
    // Each module begins with a comment that names it.
    const file = /^\/\/ (.+)/.exec(line)?.[1];
    if (file && Object.hasOwn(inputs, file)) isLater = !kept.has(file);
    if (isLater) later += line;
    else early += line;
  }

  const loaders = new Set(later.match(LOADER));
  const loadings = [];
  const rewritten = early.replace(LOADING, (loading, init, require) =>
    loaders.has(init ?? require) ? `laterCode()[${loadings.push(`() => ${loading}`) - 1}]()` : loading,
  );
  const missed = rewritten.match(/\b(init|require)_[\w$]+/g).find((name) => loaders.has(name));
  if (missed || loadings.length === 0)
    throw new Error(`esbuild now loads ${missed ?? 'modules'} another way`);
  return `var laterLoadings;
    function laterCode() { return laterLoadings ??= declareLaterCode(); }
    function declareLaterCode() {\n${later}\nreturn [${loadings.join()}]; }
    ${rewritten}`;
}
