/** Whether the scenario that is listed for a guard notices its removal. */
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { MINUTE } from '../../../src/runtime/clock.ts';
import { bundle } from '../bundle.ts';

const SCENARIOS = readdirSync('test/sim/scenarios').map((file) => `scenarios/${file}`);

/** A scenario takes seconds, unless the mutant loops, or a failed assertion prints a model and with it the world. */
const PATIENCE = 3 * MINUTE;

/** Runs the scenarios whose titles have one of these texts. `said` is the broken promises and the failed assertions. */
export async function runScenarios(name, edits, titles) {
  const program = await bundle(`scenarios-${name}`, SCENARIOS, edits);
  const report = `${program}.json`;
  const pattern = titles.map((title) => title.replace(/[^\w ]/g, '\\$&')).join('|');
  const options = ['--no-config', '--timeout=0', '--reporter=json', `--reporter-option=output=${report}`];
  const output = await new Promise((resolve, reject) => {
    const limits = { timeout: PATIENCE * titles.length, killSignal: 'SIGKILL' };
    execFile('node_modules/.bin/mocha', [...options, `--grep=${pattern}`, program], limits, (error, stdout, stderr) => {
      if (error?.signal) reject(new Error(`"${titles.join('", "')}" does not end, or prints too much`));
      else if (error && stderr) reject(error);
      else resolve(stdout);
    });
  });
  const { passes, failures } = JSON.parse(await readFile(report, 'utf8'));
  const broken = output.split('\n').filter((line) => line.startsWith('Broken: '));
  const said = [...broken, ...failures.map(({ err }) => err.message)].join(' ').replace(/\s+/g, ' ');
  return { passed: passes.map(({ fullTitle }) => fullTitle), failed: failures.map(({ fullTitle }) => fullTitle), said };
}

/** Nothing if the guard's scenario passes in `intact`, and fails without the guard in the way that is expected. */
export async function complaintAbout({ edits, scenario, expect }, index, intact) {
  if (!intact.passed.some((title) => title.includes(scenario)))
    return `No scenario "${scenario}" passes with the guard.`;
  const { failed, said } = await runScenarios(index, edits, [scenario]);
  if (failed.length === 0) return `"${scenario}" passes without it.`;
  return expect.test(said) ? undefined : `It should fail with ${expect}, but says: ${said.slice(0, 600)}`;
}
