import assert from 'node:assert/strict';
import { Pollers } from '../../../src/controllers/loop/pollers.ts';
import { NotListening, Unreachable } from '../../../src/runtime/problem.ts';
import { VirtualClock } from '../../sim/clock.ts';
import { ManualClock } from '../manual-clock.ts';

/** The seconds between two reads of one among so many polls, and the most reads that came at one moment. */
async function roundOf(count, { every = 5000, turn = 0 } = {}) {
  const clock = new VirtualClock();
  const busy = { now: () => clock.now(), after: (delay, callback) => clock.after(Math.max(delay, turn), callback) };
  const pollers = new Pollers(busy, () => {});
  const [times, crowds] = [[], new Map()];
  for (let n = 0; n < count; n += 1) {
    const read = async () => {
      if (n === count - 1) times.push(clock.now());
      crowds.set(clock.now(), (crowds.get(clock.now()) ?? 0) + 1);
    };
    pollers.watch(`key${n}`, [{ id: `poll${n}`, every, read, sign: () => '', expected: '' }]);
  }
  await clock.advance(20 * every, () => times.length === 3);
  return { seconds: Math.round((times[2] - times[1]) / 1000), crowd: Math.max(...crowds.values()) };
}

describe('the pollers', () => {
  it('keep their period up to two thousand, and beyond that their rate', async () => {
    const seconds = async (...args) => (await roundOf(...args)).seconds;
    assert.deepEqual([await seconds(1), await seconds(2000), await seconds(5000)], [5, 5, 11]);
    assert.deepEqual([await seconds(2000, { every: 60_000 }), await seconds(4500, { every: 60_000 })], [60, 120]);
  });

  it('keep that rate while each turn of the event loop takes 150 ms, a few at a time', async () => {
    assert.deepEqual(await roundOf(5000, { turn: 150 }), { seconds: 11, crowd: 75 });
  });

  it('read an answer that grows with those who share it less often among many', async () => {
    const clock = new ManualClock();
    const pollers = new Pollers(clock, () => {});
    const probe = { id: 'list', every: 5000, perSharer: 4, read: async () => 1, sign: () => '', expected: '' };
    for (let n = 0; n < 5000; n += 1) pollers.watch(`key${n}`, [probe]);
    await clock.advance(5000);
    assert.deepEqual(clock.pending, [20_000]);
  });

  it('call a changed answer and a closed port news, and silence and its end routine', async () => {
    const [clock, causes] = [new ManualClock(), {}];
    const pollers = new Pollers(clock, (key, cause) => (causes[key] = cause));
    const watch = (id, read, expected = 'before') =>
      pollers.watch(id, [{ id, every: 5000, read, sign: ({ is }) => is, expected }]);
    const failing = (Kind) => () => Promise.reject(new Kind('JobManagerUnreachable', 'No answer.'));
    watch('changed', async () => 1);
    watch('dead', failing(NotListening));
    watch('silent', failing(Unreachable));
    watch('back', async () => 1, 'unreachable');
    pollers.watch('late', [{ id: 'late', every: 5000, isRoutine: true, read: async () => 1, sign: () => 'other' }]);
    await clock.advance(5000);
    assert.deepEqual(causes, { changed: 'news', dead: 'news', silent: 'routine', back: 'routine', late: 'routine' });
  });

  it('read at once when they are hurried, but only every other time', async () => {
    const clock = new VirtualClock();
    const [began, times] = [clock.now(), []];
    async function read(hurry) {
      times.push(clock.now() - began);
      clock.after(100, hurry);
    }
    new Pollers(clock, () => {}).watch('key', [{ id: 'poll', every: 5000, read, sign: () => '', expected: '' }]);
    await clock.advance(11_000);
    assert.deepEqual(times, [5000, 5100, 10_100, 10_200]);
  });

  it('read once for all who share a poll, and wake only those who expect something else', async () => {
    const [clock, woken] = [new ManualClock(), []];
    let reads = 0;
    const pollers = new Pollers(clock, (key) => woken.push(key));
    const probe = { id: 'shared', every: 5000, read: async () => (reads += 1), sign: ({ value }) => `${value}` };
    pollers.watch('right', [{ ...probe, expected: '1' }]);
    pollers.watch('wrong', [{ ...probe, expected: '0' }]);
    await clock.advance(5000);
    assert.deepEqual([reads, woken], [1, ['wrong']]);
    pollers.stop();
    assert.deepEqual(clock.pending, []);
  });
});
