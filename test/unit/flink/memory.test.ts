import assert from 'node:assert/strict';
import fc from 'fast-check';
import { jobManagerMemory, taskManagerMemory } from '../../../src/flink/memory.ts';

const MiB = 2 ** 20;
const under = (prefix, sizes) => Object.fromEntries(Object.entries(sizes).map(([key, size]) => [prefix + key, size]));
const jobManager = (sizes) => jobManagerMemory(under('jobmanager.memory.', sizes));
const taskManager = (sizes) => taskManagerMemory(under('taskmanager.memory.', sizes));

describe("a JobManager's memory", () => {
  for (const [processMb, heap, overhead] of [
    [1024, 469762048, 201326592],
    [1600, 1073741824, 201326592],
    [2048, 1530082096, 214748368],
    [4096, 3462817376, 429496736],
    [16384, 15703474176, 1073741824],
  ]) {
    it(`is divided as Flink divides ${processMb} MiB`, () => {
      const { split, ...launched } = jobManager({ 'process.size': `${processMb}m` });
      assert.equal(split.heap, Math.round(heap / 2 ** 20));
      assert.deepEqual(launched, {
        processMb,
        jvmFlags: [`-Xmx${heap}`, `-Xms${heap}`, '-XX:MaxMetaspaceSize=268435456'],
        dynamicProperties: [
          '-D jobmanager.memory.off-heap.size=134217728b',
          `-D jobmanager.memory.jvm-overhead.min=${overhead}b`,
          '-D jobmanager.memory.jvm-metaspace.size=268435456b',
          `-D jobmanager.memory.heap.size=${heap}b`,
          `-D jobmanager.memory.jvm-overhead.max=${overhead}b`,
        ],
      });
    });
  }

  it('has parts that add up to the process, whichever size is given', () => {
    const key = fc.constantFrom('process.size', 'flink.size', 'heap.size');
    const property = fc.property(key, fc.integer({ min: 600, max: 100_000 }), (name, size) => {
      const { processMb, dynamicProperties } = jobManager({ [name]: `${size}m` });
      const parts = dynamicProperties.slice(0, 4).map((text) => Number(/=(\d+)b/.exec(text)[1]));
      assert.equal(Math.floor(parts.reduce((a, b) => a + b) / MiB), processMb);
    });
    fc.assert(property, { seed: 1 });
  });

  it('limits direct memory on request', () => {
    const { jvmFlags } = jobManager({
      'heap.size': '1g',
      'flink.size': '1100m',
      'enable-jvm-direct-memory-limit': 'true',
    });
    assert.ok(jvmFlags.includes(`-XX:MaxDirectMemorySize=${76 * MiB}`));
  });

  for (const [situation, sizes, message] of [
    ['a size with no unit', { 'process.size': '2048' }, /of 2048 bytes.*metaspace 256 MiB \+ JVM overhead 192 MiB/],
    ['no room for a heap', { 'process.size': '576m' }, /leave no heap/],
    ['too large a heap', { 'process.size': '1600m', 'heap.size': '1200m' }, /leave 16 MiB.*jvm-overhead.min is 192/],
    ['parts unlike their sum', { 'flink.size': '1g', 'heap.size': '1g', 'off-heap.size': '1m' }, /flink.size, 1024/],
    ['a fraction of 1', { 'process.size': '2g', 'jvm-overhead.fraction': '1' }, /fraction is "1"/],
    ['a min above the max', { 'process.size': '8g', 'jvm-overhead.min': '2g' }, /more than its max/],
  ] as const) {
    it(`is refused with ${situation}`, () =>
      assert.throws(() => jobManager(sizes), { reason: 'InvalidMemory', message }));
  }
});

describe("a TaskManager's memory", () => {
  it('follows from the process, from Flink memory or from its parts', () => {
    assert.equal(taskManager({ 'process.size': '2Gi' }).processMb, 2048);
    assert.equal(taskManager({ 'flink.size': '1280m' }).processMb, 1728);
    assert.equal(taskManager({ 'task.heap.size': '200m', 'managed.size': '64m' }).processMb, 1032);
  });

  for (const [situation, sizes, message] of [
    ['too small a process', { 'process.size': '900m' }, /of 900 MiB.*managed 180.8 MiB.*more than the 452 MiB/],
    ['too much managed memory', { 'process.size': '1728m', 'managed.fraction': '0.9' }, /managed 1152 MiB/],
    ['no room for the network', { 'process.size': '1728m', 'task.heap.size': '500m' }, /network.min is 64 MiB/],
    ['too much left over', { 'process.size': '8g', 'flink.size': '1g' }, /jvm-overhead.max is 1024 MiB/],
  ] as const) {
    it(`is refused with ${situation}`, () =>
      assert.throws(() => taskManager(sizes), { reason: 'InvalidMemory', message }));
  }
});
