import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { without } from '../bundle.ts';
import { GUARDS } from './guards.ts';

describe('the guards that `make mutants` removes', () => {
  it('are each still in the source, once', () => {
    for (const edit of GUARDS.flatMap(({ edits }) => edits)) {
      const source = readFileSync(`src/${edit[0]}`, 'utf8');
      assert.notEqual(without(source, edit), source);
    }
  });
});
