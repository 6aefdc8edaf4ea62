/**
 * `make mutants`: removes each guard in turn. It fails unless the guard's scenario then fails in the way that is
 * expected, and unless the random histories catch enough of the guards. The arguments are `WORD [record]`.
 */
import { availableParallelism } from 'node:os';
import PQueue from 'p-queue';
import { bundle } from '../bundle.ts';
import { Simulator } from '../simulator.ts';
import { GUARDS } from './guards.ts';
import { judge, readRecord, writeRecord } from './histories.ts';
import { complaintAbout, runScenarios } from './scenarios.ts';
import { catches, search } from './search.ts';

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

let bundles = 0;
const start = async (guards) =>
  new Simulator(
    await bundle(
      `histories-${bundles++ % 64}`,
      ['worker.ts'],
      guards.flatMap(({ edits }) => edits),
    ),
  );

async function tryHistories() {
  const record = readRecord();
  const bench = { start, intact: new Simulator(await bundle('histories-intact', ['worker.ts'])) };
  const goesOn = () => isRecording || judge(record, GUARDS).complaint !== undefined;
  function onCatch({ guard }, seed, broken) {
    console.log(`✓ ${guard}\n    Seed ${seed}: ${broken.split('\n')[0]}`);
    record.seeds[guard] = seed;
    if (isRecording) writeRecord(record, GUARDS);
    return goesOn();
  }
  await inParallel(chosen, async (each) => {
    const seed = record.seeds[each.guard];
    const broken = seed && (await catches(bench, each, seed));
    if (broken) onCatch(each, seed, broken);
    else delete record.seeds[each.guard];
  });
  const wanted = new Set(chosen.filter(({ guard }) => goesOn() && !(guard in record.seeds)));
  const seeds = Array.from({ length: record.histories }, (_, index) => index + 1).values();
  await Promise.all(Array.from({ length: availableParallelism() }, () => search(bench, { seeds, wanted, onCatch })));
  bench.intact.stop();
  if (isRecording) writeRecord(record, GUARDS);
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
