import { readFile } from 'node:fs/promises';
import { relative } from 'node:path';
import { build } from 'esbuild';

/** The source after one edit: a file of `src/`, a text that it has once, and the replacement. */
export function without(source, [file, text, replacement]) {
  const parts = source.split(text);
  if (parts.length !== 2) throw new Error(`src/${file} has "${text}" ${parts.length - 1} times, not once`);
  return parts.join(replacement);
}

/**
 * Makes one program of these modules of `test/sim`, with the edits in it, and gives its path. The source on disk is
 * never changed. The program also runs twice as fast as under tsx, which names every closure as it is made.
 */
export async function bundle(name, modules, edits = []) {
  // Two folders deep, like the modules that find `java/` from their own URL.
  const outfile = `.sandbox/simulation/${name}.mjs`;
  const edit = async ({ path }) => {
    const own = edits.filter(([file]) => file === relative('src', path));
    return own.length === 0 ? undefined : { contents: own.reduce(without, await readFile(path, 'utf8')), loader: 'ts' };
  };
  await build({
    stdin: { contents: modules.map((module) => `import './${module}';`).join('\n'), resolveDir: 'test/sim' },
    plugins: edits.length === 0 ? [] : [{ name: 'edit', setup: (plugin) => plugin.onLoad({ filter: /\.ts$/ }, edit) }],
    outfile,
    bundle: true,
    packages: 'external',
    format: 'esm',
    logLevel: 'error',
  });
  return outfile;
}
