import assert from 'node:assert/strict';
import { HOUR } from '../../../src/runtime/clock.ts';
import { RateLimiter } from '../../../src/runtime/rate-limiter.ts';

describe('a rate limiter', () => {
  let now;
  let limiter;
  beforeEach(() => {
    now = 24 * HOUR;
    limiter = new RateLimiter({ now: () => now }, { every: 100, ahead: 200 });
  });
  const taken = () => Array.from({ length: 10 }, () => limiter.take()).filter(Boolean).length;

  it('allows a burst, then its rate, and saves up no more than the burst', () => {
    const counts = [0, 99, 1, 200, HOUR].map((time) => {
      now += time;
      return taken();
    });
    assert.deepEqual(counts, [3, 0, 1, 2, 3]);
  });

  it('spaces out the events that wait for their time', () => {
    const delays = Array.from({ length: 5 }, () => {
      const delay = limiter.reserve();
      now += delay;
      return delay;
    });
    assert.deepEqual(delays, [0, 0, 0, 100, 100]);
  });

  it('holds nothing up for the hour by which the clock is set back', () => {
    taken();
    now -= HOUR;
    assert.equal(limiter.delay(), 100);
    now += 100;
    assert.equal(taken(), 1);
  });

  it('is rested once its whole burst is back', () => {
    taken();
    now += 299;
    assert.equal(limiter.isRested, false);
    now += 1;
    assert.equal(limiter.isRested, true);
  });
});
