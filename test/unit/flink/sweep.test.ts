import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { spoolUnder, sweepSpools } from '../../../src/flink/spool.ts';

describe('a start', () => {
  it('removes the spools of ended processes, and nothing else', async () => {
    const parent = mkdtempSync(join(tmpdir(), 'sweep-'));
    await spoolUnder(parent, 1)([Buffer.from('of an earlier process with this id')], 'a');
    const kept = [`flink-yarn-spool-${process.ppid}-a`, 'other'];
    for (const name of [...kept, `flink-yarn-spool-${spawnSync('true').pid}-a`]) mkdirSync(join(parent, name));
    await sweepSpools(parent);
    assert.deepEqual(readdirSync(parent), kept);
    rmSync(parent, { recursive: true });
  });
});
