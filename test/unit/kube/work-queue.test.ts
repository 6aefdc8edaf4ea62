import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { Conflict } from '../../../src/kube/store.ts';
import { WorkQueue } from '../../../src/kube/work-queue.ts';
import { ManualClock } from '../manual-clock.ts';
import { recordedLog } from '../recorded-log.ts';

/** A queue whose passes end when the test says so. */
function setUp(concurrency = 2) {
  const [clock, log, passes] = [new ManualClock(), recordedLog(), []];
  const handler = (key) => new Promise((resolve, reject) => passes.push({ key, resolve, reject }));
  const queue = new WorkQueue({ clock, log, name: 'test', concurrency }, handler);
  const settled = (action) => {
    action();
    return clock.advance();
  };
  return {
    clock,
    log,
    queue,
    keys: () => passes.map(({ key }) => key),
    add: (...keys) => settled(() => keys.forEach((key) => queue.add(key))),
    tell: (...keys) => settled(() => keys.forEach((key) => queue.add(key, 'news'))),
    finish: (delay) => settled(() => passes.at(-1).resolve(delay)),
    fail: (error) => settled(() => passes.at(-1).reject(error)),
  };
}

describe('the work queue', () => {
  it('merges requests that wait, and runs a key once more if it was asked for during its pass', async () => {
    const { add, finish, keys } = setUp();
    await add('a/1', 'a/1');
    await add('a/1', 'a/1');
    assert.deepEqual(keys(), ['a/1']);
    await finish();
    await finish();
    assert.deepEqual(keys(), ['a/1', 'a/1']);
  });

  it('lets namespaces take turns, within its concurrency', async () => {
    const { add, finish, keys } = setUp(1);
    await add('busy/1', 'busy/2', 'busy/3', 'quiet/1');
    assert.deepEqual(keys(), ['busy/1']);
    for (let pass = 0; pass < 3; pass++) await finish();
    assert.deepEqual(keys(), ['busy/1', 'quiet/1', 'busy/2', 'busy/3']);
  });

  it('gives news every other turn, so that neither it nor routine waits behind the other', async () => {
    const { add, tell, finish, keys } = setUp(1);
    await add('a/1', 'a/2', 'a/3', 'a/4');
    await tell('a/x', 'a/y', 'a/z');
    for (let pass = 0; pass < 7; pass++) await finish();
    assert.deepEqual(keys(), ['a/1', 'a/x', 'a/2', 'a/y', 'a/3', 'a/z', 'a/4']);
  });

  it('moves a waiting key ahead when news comes for it, and runs it once', async () => {
    const { add, tell, finish, keys } = setUp(1);
    await add('a/1', 'a/2', 'a/3');
    await tell('a/3');
    await add('a/3');
    for (let pass = 0; pass < 3; pass++) await finish();
    assert.deepEqual(keys(), ['a/1', 'a/3', 'a/2']);
  });

  it('remembers news that comes during the pass', async () => {
    const { add, tell, finish, keys } = setUp(1);
    await add('a/1', 'a/2', 'a/3');
    await tell('a/1');
    await add('a/1');
    for (let pass = 0; pass < 4; pass++) await finish();
    assert.deepEqual(keys(), ['a/1', 'a/1', 'a/2', 'a/3']);
  });

  it('starts a crowd gradually, yet lets no passes that hang hold up the rest', async () => {
    const { queue, keys, clock } = setUp(100);
    for (let n = 0; n < 50; n++) queue.add(`a/${n}`);
    await setImmediate();
    assert.deepEqual([keys().length, clock.pending], [4, [0]]);
    await clock.advance();
    assert.equal(keys().length, 50);
  });

  it('looks again after the delay that the latest pass asked for', async () => {
    const { add, finish, keys, clock } = setUp();
    await add('a');
    await finish(1000);
    await add('a');
    await finish(5000);
    await clock.advance(4999);
    assert.equal(keys().length, 2);
    await clock.advance(1);
    assert.equal(keys().length, 3);
  });

  it('backs off further with each failure, up to a limit, and starts afresh after a success', async () => {
    const { add, fail, finish, clock, log } = setUp();
    const delays = [];
    await add('a');
    for (let pass = 0; pass < 9; pass++) {
      await fail(new Error('broken'));
      delays.push(...clock.pending);
      await clock.advance(30_000);
    }
    assert.deepEqual(delays, [250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]);
    assert.deepEqual([log.lines[0].level, log.lines[0].error], ['error', 'broken']);
    await finish(0);
    await fail(new Error('broken'));
    assert.deepEqual(clock.pending, [250]);
  });

  it('retries a conflict almost at once, and does not call it an error', async () => {
    const { add, fail, clock, log } = setUp();
    await add('a');
    await fail(new Conflict());
    assert.deepEqual([clock.pending, log.lines.map(({ level }) => level)], [[10], ['debug']]);
  });

  it('waits for the pass under way when it stops, and starts no other', async () => {
    const { add, finish, keys, clock, queue } = setUp(1);
    await add('timed');
    await finish(1000);
    await add('running', 'waiting');
    let stopped = false;
    void queue.stop().then(() => (stopped = true));
    await add('late');
    assert.equal(stopped, false);
    await finish(1000);
    assert.deepEqual([stopped, keys(), clock.pending], [true, ['timed', 'running'], []]);
  });
});
