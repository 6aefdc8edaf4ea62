import { MINUTE } from '../../src/runtime/clock.ts';
import { programOf } from './models/program.ts';
import { TIMEOUTS } from './user.ts';

const CHECKPOINTS = {
  'execution.checkpointing.dir': 'hdfs://ns/theirs',
  'execution.checkpointing.interval': '10s',
  'execution.checkpointing.externalized-checkpoint-retention': 'RETAIN_ON_CANCELLATION',
};

/** Somebody else's job, in a session of theirs, with a checkpoint: one that a FlinkJob can adopt. */
export async function startStranger(world, version) {
  const app = world.launchForeignSession({ ...TIMEOUTS, ...CHECKPOINTS }, version);
  await world.clock.advance(MINUTE, () => app.master?.process);
  const id = world.random.hex(32);
  app.master.process.start({ id, parallelism: 1, settings: {} }, programOf('', []));
  world.stranger = Object.assign(app.jobs.get(id), { isForeign: true });
  await world.clock.advance(MINUTE, () => world.stranger.latest);
  return world.stranger;
}
