/** Runs on a release and on today's code alike. */
import { HOUR, MINUTE } from '../../../src/runtime/clock.ts';
import { NAMESPACE, STATE_DIR } from '../../sim/user.ts';
import { readyOf } from '../../sim/world.ts';

/** An owner comes before what it owns. */
export const PLURALS = ['flinkrollouts', 'flinkbluegreenjobs', 'flinksessions', 'flinkjobs', 'flinksavepoints'];

/** For a world whose tenant logs in with a keytab. */
export const KERBEROS = {
  principal: 'flink',
  keytab: Buffer.from('keys'),
  version: '1',
  tokens: { issue: async () => ({}), life: async () => 7 * 24 * HOUR },
};

export const liveJobs = (stage) => stage.jobManagers.flatMap((manager) => manager.liveJobs);

const allJobs = ({ yarn }) => yarn.history.flatMap(({ jobs }) => [...(jobs?.values() ?? [])]);

/** The operator is free in how it names a FlinkSavepoint of its own. */
const nameOf = ({ kind, metadata, spec }) =>
  kind === 'FlinkSavepoint' && metadata.ownerReferences ? `of ${spec.jobName}` : metadata.name;

/**
 * Starts an operator, and says what has come of the world some minutes later. What it finds is named by its id, and
 * what it starts is `new`.
 */
export async function carryOn(stage) {
  const { yarn, kubernetes, hdfs } = stage;
  const found = new Set([...yarn.live, ...liveJobs(stage)]);
  const past = new Set([...yarn.history, ...allJobs(stage)].filter((each) => !found.has(each)));
  stage.startOperator();
  await stage.wait(5 * MINUTE);

  const idOf = (each) => (found.has(each) ? each.id : 'new');
  const isPresent = (each) => !past.has(each);
  // Where a new program is tried out is each version's own affair.
  const isHost = ({ report }) => !report.name.endsWith('(preflight)');
  return {
    resources: PLURALS.flatMap((plural) => kubernetes.list(plural))
      .map((each) => `${each.kind} ${nameOf(each)} ${readyOf(each)?.reason}`)
      .sort(),
    applications: yarn.history
      .filter((app) => isPresent(app) && (isHost(app) || yarn.live.includes(app)))
      .map((app) => {
        const state = yarn.live.includes(app) ? 'live' : 'ended';
        return `${app.report.name.replace(`${NAMESPACE}/`, '')} ${idOf(app)} ${state}`;
      })
      .sort(),
    runs: allJobs(stage)
      .filter((job) => isPresent(job) && !job.program.isWarmUp)
      .map(
        (job) =>
          `${job.program.name ?? job.program.pair} #${job.program.label} ${idOf(job)} ${job.state} x${job.vertices.width}`,
      )
      .sort(),
    savepoints: hdfs.leaves(STATE_DIR).filter((path) => /\/savepoints\/.*_metadata$/.test(path)).length,
  };
}
