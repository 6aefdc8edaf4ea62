/** `make mutants`: removes each guard in turn, and fails unless its scenario then fails in the way that is expected. */
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { relative } from 'node:path';
import { build } from 'esbuild';
import PQueue from 'p-queue';
import { GUARDS, without } from './guards.ts';

const SCENARIOS = readdirSync('test/sim/scenarios').map((file) => `import './scenarios/${file}';`);

/** The source on disk is never changed. */
async function bundle(outfile, edits) {
  const mutate = async ({ path }) => {
    const own = edits.filter(([file]) => file === relative('src', path));
    return own.length === 0 ? undefined : { contents: own.reduce(without, await readFile(path, 'utf8')), loader: 'ts' };
  };
  await build({
    stdin: { contents: SCENARIOS.join('\n'), resolveDir: 'test/sim' },
    plugins: [{ name: 'mutate', setup: (plugin) => plugin.onLoad({ filter: /\.ts$/ }, mutate) }],
    outfile,
    bundle: true,
    packages: 'external',
    format: 'esm',
    logLevel: 'error',
  });
}

/** Runs the scenarios whose titles have one of these texts. `said` is the broken promises and the failed assertions. */
async function run(name, edits, titles) {
  const [program, report] = ['mjs', 'json'].map((suffix) => `.sandbox/mutants/${name}.${suffix}`);
  await bundle(program, edits);
  const pattern = titles.map((title) => title.replace(/[^\w ]/g, '\\$&')).join('|');
  const options = ['--no-config', '--timeout=0', '--reporter=json', `--reporter-option=output=${report}`];
  const output = await new Promise((resolve, reject) => {
    execFile('node_modules/.bin/mocha', [...options, `--grep=${pattern}`, program], (error, stdout, stderr) =>
      error && stderr ? reject(error) : resolve(stdout),
    );
  });
  const { passes, failures } = JSON.parse(await readFile(report, 'utf8'));
  const broken = output.split('\n').filter((line) => line.startsWith('Broken: '));
  const said = [...broken, ...failures.map(({ err }) => err.message)].join(' ').replace(/\s+/g, ' ');
  return { passed: passes.map(({ fullTitle }) => fullTitle), failed: failures.map(({ fullTitle }) => fullTitle), said };
}

async function complaintAbout({ edits, scenario, expect }, index, intact) {
  if (!intact.passed.some((title) => title.includes(scenario)))
    return `No scenario "${scenario}" passes with the guard.`;
  const { failed, said } = await run(index, edits, [scenario]);
  if (failed.length === 0) return `"${scenario}" passes without it.`;
  return expect.test(said) ? undefined : `It should fail with ${expect}, but says: ${said.slice(0, 600)}`;
}

const chosen = GUARDS.filter(({ guard }) => guard.includes(process.argv[2] ?? ''));
const intact = await run(
  'intact',
  [],
  chosen.map(({ scenario }) => scenario),
);
if (intact.failed.length > 0) throw new Error(`Scenarios fail with every guard in place: ${intact.failed.join('; ')}`);

const verdicts = await new PQueue({ concurrency: availableParallelism() }).addAll(
  chosen.map((each, index) => async () => {
    const complaint = await complaintAbout(each, index, intact);
    console.log(complaint ? `✗ ${each.guard}\n    ${complaint}` : `✓ ${each.guard}`);
    return complaint === undefined;
  }),
);
const caught = verdicts.filter(Boolean).length;
console.log(`${caught} caught, ${chosen.length - caught} not`);
process.exitCode = caught > 0 && caught === chosen.length ? 0 : 1;
