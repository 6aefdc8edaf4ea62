import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { journalFormat } from '../../../../src/ledger/job/codec.ts';
import { assertInvariants, violationsOf } from '../../../../src/ledger/job/invariants.ts';
import { withStage } from '../../../../src/ledger/job/model.ts';
import { digestOf } from '../../../../src/ledger/journal.ts';
import { digest } from '../../../../src/runtime/ids.ts';
import { running } from './worlds.ts';

const GOLDEN = join(import.meta.dirname, '../../../released/golden');
const asJson = (value) => JSON.parse(JSON.stringify(value));

function ledgersOf(release) {
  const folder = join(GOLDEN, release, 'stages');
  return readdirSync(folder).flatMap((file) => {
    const { resources, files } = JSON.parse(readFileSync(join(folder, file), 'utf8'));
    const inStatus = resources
      .filter(({ plural }) => plural === 'flinkjobs')
      .map(({ resource }) => resource.status?.ledger);
    const entries = files.filter(({ path }) => /team\/[^_/][^/]*\/runs\/\d+$/.test(path));
    return [...inStatus, ...entries.map(({ text }) => JSON.parse(text).ledger)].filter(Boolean);
  });
}

describe("the codec of a job's ledger", () => {
  for (const release of readdirSync(GOLDEN)) {
    it(`gives each ledger of ${release} back as it was, and finds its invariants kept`, () => {
      const stages = new Set();
      for (const stored of ledgersOf(release)) {
        const ledger = journalFormat.decode(stored);
        stages.add(ledger.run?.stage);
        // The codec remembers where the ledger itself has come from.
        assert.deepEqual(asJson(journalFormat.encode({ ...ledger })), stored);
        assert.equal(digestOf(journalFormat, ledger), digest({ ...stored, journal: undefined }));
        assert.deepEqual(violationsOf(ledger), []);
      }
      for (const stage of ['intended', 'live', 'savepointing', 'concluded']) assert.ok(stages.has(stage), stage);
    });
  }

  const [stored] = ledgersOf('3a5cc07').filter(({ run }) => run?.stage === 'over');

  it('keeps what earlier stages have left from the rules, and drops it with the next stage', () => {
    const ledger = journalFormat.decode({ ...stored, run: { ...stored.run, downSince: 1 } });
    assert.deepEqual([ledger.run.downSince, journalFormat.encode({ ...ledger }).run.downSince], [undefined, 1]);
    assert.equal(journalFormat.encode(withStage(ledger, ledger.run, { stage: 'live' })).run.downSince, undefined);
  });

  it('takes a run that lacks the fields of its stage for damaged', () => {
    assert.equal(journalFormat.decode({ ...stored, run: { ...stored.run, ending: undefined } }), undefined);
  });
});

describe("the invariants of a job's ledger", () => {
  const hostless = { ...running.ledger, hosts: [] };

  it('stop a note that breaks one', () => {
    assert.throws(() => assertInvariants(running.ledger, hostless), /a run keeps its host/);
  });

  it('let a note through that leaves a stored ledger no worse', () => {
    assert.deepEqual(violationsOf(hostless), ['a run keeps its host until its state has been found']);
    assertInvariants(hostless, { ...hostless, needsPrune: true });
  });
});
