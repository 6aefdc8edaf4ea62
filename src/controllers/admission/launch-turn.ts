/**
 * A launch takes its turn when its host is drafted. So nothing is stopped, and no deadline runs, while it waits; and
 * what needs no new application does not wait at all.
 */
import { LAUNCHES_PER_MINUTE } from '../../api/yarn-cluster.ts';
import { NotYet } from '../../runtime/problem.ts';
import { type Action, failureOf, type Moment } from '../loop/step.ts';

/** With no turn free, the action fails once, which tells status why. It then waits in line, and checks all afresh. */
export const inTurn = <T>(
  moment: Moment,
  cluster: string,
  launches: (result: T) => boolean,
  action: Action<T>,
): Action<T> => ({
  ...action,
  async run(ctx) {
    const { context, resource, unwanted } = ctx;
    const perMinute = context.clusters.get(cluster)?.spec.launchesPerMinute ?? LAUNCHES_PER_MINUTE;
    const limiter = context.launchLimiters?.(cluster, perMinute);
    if (!limiter) return action.run(ctx);
    if (failureOf(moment, action)?.reason === 'WaitingToLaunch') {
      if (await limiter.wait(resource.metadata.namespace, unwanted)) return action.run(ctx);
    } else {
      const result = await action.run(ctx);
      if (!launches(result) || limiter.pass()) return result;
    }
    throw new NotYet(
      'WaitingToLaunch',
      `YarnCluster ${cluster} is at its launchesPerMinute, ${perMinute}. The namespaces that wait take turns.`,
    );
  },
});
