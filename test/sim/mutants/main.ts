/**
 * `make mutants`: removes each guard in turn. It fails unless the guard's scenario then fails in the way that is
 * expected, and unless the random histories catch enough of the guards. The arguments are `WORD [record]`.
 */
import { availableParallelism } from 'node:os';
import PQueue from 'p-queue';
import { bundle } from '../bundle.ts';
import { Simulator } from '../simulator.ts';
import { GUARDS } from './guards.ts';
import { findCatch, judge, readRecord, writeRecord } from './histories.ts';
import { complaintAbout, runScenarios } from './scenarios.ts';

const [word = '', mode] = process.argv.slice(2);
const isRecording = mode === 'record';
const chosen = GUARDS.filter(({ guard }) => guard.includes(word));

const inParallel = (guards, work) =>
  new PQueue({ concurrency: availableParallelism() }).addAll(guards.map((each, index) => () => work(each, index)));

async function tryScenarios() {
  const titles = chosen.map(({ scenario }) => scenario);
  const intact = await runScenarios('intact', [], titles);
  if (intact.failed.length > 0)
    throw new Error(`Scenarios fail with every guard in place: ${intact.failed.join('; ')}`);
  const verdicts = await inParallel(chosen, async (each, index) => {
    const complaint = await complaintAbout(each, index, intact);
    console.log(complaint ? `✗ ${each.guard}\n    ${complaint}` : `✓ ${each.guard}`);
    return complaint === undefined;
  });
  const caught = verdicts.filter(Boolean).length;
  console.log(`Scenarios catch ${caught} of ${chosen.length} guards\n`);
  return caught === chosen.length;
}

async function tryHistories() {
  const record = readRecord();
  const { seeds, histories } = record;
  const simulatorOf = async (name, edits) => new Simulator(await bundle(`histories-${name}`, ['worker.ts'], edits));
  const intact = await simulatorOf('intact', []);
  // A search that finds nothing runs every seed, so guards that have never been caught are tried only on request.
  const tried = chosen.filter(({ guard }) => isRecording || guard in seeds);
  await inParallel(tried, async ({ guard, edits }, index) => {
    const mutant = await simulatorOf(index, edits);
    const found = await findCatch({ mutant, intact }, histories, seeds[guard]);
    mutant.stop();
    const how = found ? `Seed ${found.seed}: ${found.broken.split('\n')[0]}` : `None of ${histories} seeds notices.`;
    console.log(`${found ? '✓' : '-'} ${guard}\n    ${how}`);
    seeds[guard] = found?.seed;
    if (isRecording) writeRecord(record, GUARDS);
  });
  intact.stop();
  const { count, complaint } = judge(record, GUARDS);
  const untried = chosen.length < GUARDS.length ? `, if the record still holds for those without "${word}"` : '';
  console.log(`Random histories catch ${count} of ${GUARDS.length} guards${untried}`);
  if (complaint) console.log(complaint);
  return !complaint;
}

if (chosen.length === 0) {
  console.error(`No guard has "${word}" in its name. They are listed in test/sim/mutants.`);
  process.exitCode = 2;
} else {
  const verdicts = [await tryScenarios(), await tryHistories()];
  process.exitCode = verdicts.every(Boolean) ? 0 : 1;
}
