import assert from 'node:assert/strict';
import { foreignAmong } from '../../../src/flink/threads.ts';

describe("a JobManager's thread", () => {
  const [POOL, PARKED] = ['ForkJoinPool.commonPool-worker-1', 'jdk.internal.misc.Unsafe.park(Native Method)'];
  const IDLE = 'java.util.concurrent.ForkJoinPool.awaitWork(ForkJoinPool.java:1724)';

  for (const [name, frame, isForeign] of [
    ['Flink-DispatcherRestEndpoint-thread-3', PARKED, false],
    ['Flink-DispatcherRestEndpoint-thread-3', 'java.lang.Shutdown.exit(Shutdown.java:174)', true],
    [POOL, IDLE, false],
    [POOL, 'java.lang.Thread.sleep(Native Method)', true],
    ['Timer-0', PARKED, true],
    ['Jvm Terminator', PARKED, true],
  ]) {
    it(`named ${name} at ${frame} ${isForeign ? 'may yet end the JVM' : 'is harmless'}`, () => {
      assert.deepEqual(foreignAmong([{ name, frames: [frame] }]), isForeign ? [name] : []);
    });
  }
});
