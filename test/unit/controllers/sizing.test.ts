import assert from 'node:assert/strict';
import fc from 'fast-check';
import { advise } from '../../../src/controllers/job/sizing/advice.ts';
import { signsOf } from '../../../src/controllers/job/sizing/findings.ts';
import { lastingSigns, withSample } from '../../../src/controllers/job/sizing/profile.ts';
import { jobManagerMemory, taskManagerMemory } from '../../../src/flink/memory.ts';
import { PARTS, PROCESS_KINDS, totalOf, withSplits } from '../../../src/flink/split.ts';

const splitsOf = (settings) => ({
  jobManager: jobManagerMemory(settings).split,
  taskManager: taskManagerMemory(settings).split,
});
const sized = (jobManager, taskManager) => ({
  'jobmanager.memory.process.size': `${jobManager}m`,
  'taskmanager.memory.process.size': `${taskManager}m`,
});
const IDLE = { live: 40, native: 200, children: 0, metaspace: 80, managed: 0, network: 0 };

function adviceFor(taskManager, more = {}, given = {}) {
  const current = splitsOf(sized(2048, 4096));
  const frame = { declared: current, step: 128, slots: 1, most: { jobManager: 2048, taskManager: 4096 } };
  const peaks = { jobManager: IDLE, taskManager: { ...IDLE, ...taskManager }, heapState: 0, diskState: 0, ...more };
  return advise({ frame, current, peaks, isSeen: true, ...given }).taskManager;
}

describe('the advice on memory', () => {
  const mib = (max) => fc.integer({ min: 0, max });
  const peak = fc.record({
    live: mib(3000),
    native: mib(3000),
    children: mib(500),
    metaspace: mib(250),
    managed: mib(1),
    network: mib(500),
  });
  const floor = fc.record({ heap: mib(9000), overhead: mib(2000), metaspace: mib(900) }, { requiredKeys: [] });
  const cases = fc
    .record({
      sizes: fc.tuple(fc.integer({ min: 700, max: 9000 }), fc.integer({ min: 1024, max: 20_000 })),
      step: fc.constantFrom(128, 512, 1024),
      most: mib(24_000),
      peaks: fc.record({ jobManager: peak, taskManager: peak, heapState: mib(999), diskState: mib(99_999) }),
      floors: fc.option(fc.record({ jobManager: floor, taskManager: floor }), { nil: undefined }),
      isSeen: fc.boolean(),
      isPython: fc.boolean(),
      isAutoscaled: fc.boolean(),
    })
    .map(({ sizes, step, most, ...given }) => {
      const current = splitsOf(sized(...sizes));
      return {
        ...given,
        current,
        frame: { declared: current, step, slots: 2, most: { jobManager: most, taskManager: most } },
      };
    });
  const check = (holds) => fc.assert(fc.property(cases, holds), { seed: 1, numRuns: 500 });

  it('is what Flink makes of its options, whatever sizes the spec has set', () =>
    check((given) => {
      const own = { 'taskmanager.memory.task.heap.size': '9g', 'jobmanager.memory.flink.size': '9g' };
      assert.deepEqual(splitsOf(withSplits(own, advise(given))), advise(given));
    }));

  it('is above the present size only after a shortage, and never above the limit', () =>
    check((given) => {
      for (const kind of PROCESS_KINDS) {
        const most = Math.max(totalOf(given.current[kind]), given.floors ? given.frame.most[kind] : 0);
        assert.ok(totalOf(advise(given)[kind]) <= most);
      }
    }));

  it('takes nothing from a part that is in use before a window has been seen', () =>
    check((given) => {
      const { taskManager } = advise({ ...given, isSeen: false });
      const kept = PARTS.filter((part) => part !== 'managed' || given.peaks.taskManager.managed > 0);
      for (const part of kept) assert.ok(taskManager[part] >= given.current.taskManager[part], part);
    }));

  it('gives managed memory only to a job that uses it, and by its state', () => {
    const managedFor = (peak, diskState) => adviceFor(peak, { diskState }).managed;
    assert.deepEqual(
      [
        managedFor({}, 0),
        managedFor({ managed: 1 }, 1),
        managedFor({ managed: 1 }, 160),
        managedFor({ managed: 1 }, 1e5),
        managedFor({ managed: 1, children: 256 }, 1),
      ],
      [0, 128, 320, 1372, 448],
    );
  });

  it('leaves room for state that no collection has seen, and for a rescale', () => {
    assert.ok(adviceFor({}, { heapState: 100 }).heap >= 750);
    assert.ok(adviceFor({}, { heapState: 100 }, { isAutoscaled: true }).heap >= 1500);
  });

  it('covers native memory that no part accounts for', () => {
    const { heap, network, ...outside } = adviceFor({ native: 1200 });
    assert.ok(totalOf({ ...outside, heap: 0, network: 0 }) >= 1500, `beside ${heap} and ${network}`);
  });
});

describe('the signs of a slow job', () => {
  const even = (value) => ({ min: value, avg: value, max: value });
  const source = { id: 's', name: 'orders', parallelism: 1, inputs: [], busy: even(0.1), records: even(100) };
  const work = { ...source, id: 'w', name: 'work', parallelism: 2, inputs: [{ id: 's', by: 'HASH' }] };
  function signs({ vertex, process, lows = [], sources = [source] }) {
    const taskManager = { ...IDLE, heap: 1000, collecting: 0, cores: 0.1, ...process };
    const activity = {
      taskManager,
      taskManagers: 1,
      vertices: [...sources, { ...work, ...vertex }],
      state: { largest: 'w' },
    };
    const periods = lows.map((leastState, n) => ({ leastState, from: n * 6 * 3_600_000 }));
    return signsOf({ activity, before: activity, periods });
  }
  const skewed = { busy: { min: 0.1, avg: 0.5, max: 0.9 }, records: { min: 10, avg: 50, max: 90 } };
  const TABLE = [
    ['a healthy job', {}],
    ['one busy subtask', { vertex: skewed }, 'HotKey'],
    ['a skew that keeps nobody busy', { vertex: { ...skewed, busy: even(0.2) } }],
    ['busy tasks that need no core', { vertex: { busy: even(1) } }, 'SlowSink'],
    ['busy tasks that compute, or wait for a core', { vertex: { busy: even(1) }, process: { cores: 1.8 } }],
    [
      'long pauses with a full heap',
      { vertex: { busy: even(1) }, process: { collecting: 0.3, live: 900 } },
      'GarbageCollection',
    ],
    ['long pauses on a crowded node', { process: { collecting: 0.22, live: 300 } }],
    ['a watermark that stands', { vertex: { watermark: 1000 } }, 'WatermarkStuck'],
    ['a watermark that stands for lack of records', { vertex: { watermark: 1000, records: even(0) } }],
    ['the watermark of an input that has ended', { vertex: { watermark: 2 ** 63 } }],
    ['a window that has had no watermark', { vertex: { name: 'TumblingEventTimeWindows' } }, 'WatermarkStuck'],
    ['state that grows steadily', { lows: [10, 20, 30, 40, 50] }, 'StateGrowing'],
    ['state that levels off', { lows: [10, 40, 48, 49, 49.5] }],
    ['state with a daily wave', { lows: [10, 30, 50, 30, 12] }],
    ['state that has grown for less than a window', { lows: [10, 20, 30] }],
  ];
  for (const [what, given, reason] of TABLE)
    it(`are ${reason ?? 'none'} for ${what}`, () =>
      assert.deepEqual(
        signs(given).map((sign) => sign.reason),
        reason ? [reason] : [],
      ));

  it('name the idle source that holds a watermark', () => {
    const sources = [source, { ...source, id: 'r', name: 'rates', records: even(0) }];
    const vertex = { watermark: 0, inputs: sources.map(({ id }) => ({ id, by: 'HASH' })) };
    assert.match(signs({ vertex, sources })[0].message, /stands at 1970-01-01.* rates sends nothing/);
  });

  it('do not take the last figures of tasks that have ended for a watermark that stands', () => {
    const activity = { taskManagers: 1, vertices: [source, { ...work, watermark: 1000 }] };
    const after = (counts) =>
      counts.reduce(
        (profile, recordsIn) => withSample(profile, { run: 'a', activity, flow: { recordsIn }, now: 0 }, 1),
        { periods: [] },
      );
    assert.deepEqual([lastingSigns(after([7, 7, 7])).length, lastingSigns(after([7, 8, 9])).length], [0, 1]);
  });
});
