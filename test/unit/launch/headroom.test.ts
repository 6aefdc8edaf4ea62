import assert from 'node:assert/strict';
import { headroomOf } from '../../../src/launch/headroom.ts';
import { MiB } from '../../../src/runtime/bytes.ts';

const usage = (usedMb, maxMb = 256) => ({ used: usedMb * MiB, max: maxMb * MiB });
const HEALTHY = { heap: usage(100, 1024), metaspace: usage(76), taskManagers: [usage(54)] };

describe('the room for more programs in a running cluster', () => {
  for (const [situation, memory, programs, loads] of [
    ['nothing leaks', {}, 1, 15],
    ['each of two programs has leaked 50 MiB', { metaspace: usage(164) }, 2, 1],
    ['one program has leaked more than is left', { metaspace: usage(164) }, 1, 0],
    ['many small leaks have reached the reserve', { metaspace: usage(193) }, 100, 0],
    ['only a TaskManager is full', { taskManagers: [usage(200)] }, 1, 0],
  ]) {
    it(`is ${loads} when ${situation}`, () =>
      assert.equal(headroomOf({ ...HEALTHY, ...memory }, programs).loads, loads));
  }

  it('has heap for a main() while a quarter is free', () => {
    const hasHeap = (usedMb) => headroomOf({ ...HEALTHY, heap: usage(usedMb, 1024) }, 1).hasHeap;
    assert.deepEqual([hasHeap(768), hasHeap(769)], [true, false]);
  });
});
