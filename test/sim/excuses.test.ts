import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { MINUTE } from '../../src/runtime/clock.ts';
import { AFTER_A_CRASH, AFTER_FAULTS } from './comeback.ts';
import { EXCUSES } from './excuses.ts';

const guarantees = readFileSync('docs/guarantees.md', 'utf8');

describe("the checker's excuses", () => {
  it('are the limits that docs/guarantees.md lists, in the same words', () => {
    const [, section] = /^## What the simulation excuses$(.*?)^## /ms.exec(guarantees);
    const rows = section.split('\n').filter((line) => line.startsWith('| '));
    const expected = Object.entries(EXCUSES).map(
      ([name, { promises, scope }]) => `| ${name} | ${promises.join(', ')} | ${scope} |`,
    );
    assert.deepEqual(rows.slice(1), expected);
  });

  it('are each used by a check', () => {
    const files = readdirSync('test/sim').filter((file) => /^[\w-]+\.ts$/.test(file));
    const withoutTable = (text) => text.replace(/^export const EXCUSES = .*?^};$/ms, '');
    const checks = files.map((file) => withoutTable(readFileSync(`test/sim/${file}`, 'utf8'))).join('\n');
    assert.deepEqual(
      Object.keys(EXCUSES).filter((name) => !checks.includes(name)),
      [],
    );
  });

  it('give a job as long to come back as docs/guarantees.md says', () => {
    const times = [...guarantees.matchAll(/\*\*(\d+) minutes\*\*/g)].map(([, minutes]) => minutes * MINUTE);
    assert.deepEqual(times, [AFTER_A_CRASH, AFTER_FAULTS]);
  });
});
