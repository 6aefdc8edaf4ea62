import { blueGreenController } from '../controllers/blue-green/controller.ts';
import { clusterController } from '../controllers/cluster/controller.ts';
import type { Context, Controller } from '../controllers/context.ts';
import { jobController } from '../controllers/job/controller.ts';
import { launchLimiters } from '../controllers/admission/launch-limiter.ts';
import { Sightings } from '../controllers/hosts/sightings.ts';
import { rolloutController } from '../controllers/rollout/controller.ts';
import { savepointController } from '../controllers/savepoint/controller.ts';
import { savepointScheduler } from '../controllers/savepoint/scheduler.ts';
import { sessionController } from '../controllers/session/controller.ts';

const CONTROLLERS = [
  clusterController,
  sessionController,
  jobController,
  blueGreenController,
  savepointController,
  savepointScheduler,
  rolloutController,
];

/** Call it once the stores have synced, and only in the leader. */
export function startControllers(given: Context): Controller {
  const context = {
    ...given,
    launchLimiters: launchLimiters(given.clock),
    sightings: new Sightings(given.clock),
    profiles: new Map(),
  };
  const controllers = CONTROLLERS.map((start) => start(context));
  return {
    async stop() {
      await Promise.all(controllers.map((controller) => controller.stop()));
    },
  };
}
