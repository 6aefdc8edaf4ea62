import assert from 'node:assert/strict';
import { readHistory, writeHistory } from '../../../../src/controllers/job/housekeeping/history-files.ts';
import { merged } from '../../../../src/ledger/history.ts';
import { HOUR, MINUTE } from '../../../../src/runtime/clock.ts';
import { World } from '../../../sim/world.ts';

const FOLDER = 'hdfs://ns/history';
const START = Date.UTC(2026, 0, 1);
const incident = (at, count = 1) => ({
  kind: 'incident',
  at,
  lastAt: at + count,
  count,
  job: 'a',
  reason: 'JobRestarted',
  message: 'Boom',
});

describe('the stored history', () => {
  let hdfs;
  const stored = async () => merged(await readHistory(hdfs, FOLDER));
  beforeEach(() => {
    ({ hdfs } = new World(1));
  });

  it('keeps the last 35 days on which something happened, in a file each', async () => {
    for (let day = 0; day < 50; day += 1) {
      for (const hour of [1, 2]) await writeHistory(hdfs, FOLDER, [incident(START + (24 * day + hour) * HOUR)]);
    }
    const entries = await stored();
    assert.deepEqual([hdfs.list(FOLDER).length, entries.length, entries[0].at], [35, 70, START + (24 * 15 + 1) * HOUR]);
  });

  it('keeps the first and the last hundred entries of a day', async () => {
    const all = Array.from({ length: 250 }, (_, n) => incident(START + n * MINUTE));
    await writeHistory(hdfs, FOLDER, all);
    assert.deepEqual(await stored(), [...all.slice(0, 100), ...all.slice(-100)]);
  });

  it('is not set back by a write that comes late', async () => {
    for (const count of [1, 5, 2]) await writeHistory(hdfs, FOLDER, [incident(START, count)]);
    assert.deepEqual(await stored(), [incident(START, 5)]);
  });

  it('tells of the end of a run that began before all the days that it keeps', async () => {
    const run = { kind: 'run', at: START, job: 'a', application: 'application_1_1' };
    const ended = { ...run, endedAt: START + 24 * 41 * HOUR, outcome: 'failed' };
    for (let day = 0; day < 41; day += 1)
      await writeHistory(hdfs, FOLDER, [run, incident(START + 24 * day * HOUR + 1)]);
    for (const day of [41, 42]) await writeHistory(hdfs, FOLDER, [ended, incident(START + 24 * day * HOUR + 1)]);
    assert.deepEqual(
      (await stored()).filter(({ kind }) => kind === 'run'),
      [ended],
    );
  });

  it('passes over lines that it cannot read', async () => {
    hdfs.create(
      `${FOLDER}/2026-01-01.1.jsonl`,
      `{"kind":"later"}\r\n${JSON.stringify(incident(START))}\r\n{"kind":"inc`,
    );
    assert.deepEqual(await stored(), [incident(START)]);
  });
});
