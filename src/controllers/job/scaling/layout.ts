/** The live job's vertices, observed only where scaling has a use for them. */
import { type Flink, isTerminal, type JobVertex, type Sizes } from '../../../flink/flink.ts';
import { isAdaptive } from '../../../flink/scaling.ts';
import { isStopping, liveRun, revisionOf, type Run } from '../../../ledger/job/model.ts';
import type { Policy, Revision } from '../../../ledger/revision.ts';
import { bestEffort, ifPresent } from '../../../runtime/observation.ts';
import { shorten } from '../../../runtime/shorten.ts';
import type { Context } from '../../context.ts';
import { isRevisionOf } from '../../hosts/run-spec.ts';
import { viewOf } from '../../hosts/world.ts';
import type { Reachable } from '../actions/jars.ts';
import { policyOf } from '../policy.ts';
import { hostOfRun, summaryOf, type World } from '../world.ts';

/** The live run, if it is a streaming job that Flink knows and that we are not stopping. */
export interface Subject {
  run: Run;
  revision: Revision;
  host: Reachable;
  queue: string;
  nodeLabel?: string;
}

export function subjectOf(world: World): Subject | undefined {
  const run = liveRun(world.ledger);
  const job = run && summaryOf(world, run);
  const address = run && ifPresent(viewOf(world, run.app).jobManager)?.address;
  if (!job || !address || isTerminal(job) || job.state === 'INITIALIZING') return undefined;
  if (run.batch || isStopping(run)) return undefined;
  const host = { ...hostOfRun(world, run), address };
  const { queue = host.origin?.queue ?? 'default', nodeLabel } = ifPresent(viewOf(world, run.app).report) ?? {};
  return { run, host, queue, nodeLabel, revision: revisionOf(world.ledger, run.revision) };
}

/** The parallelism that the spec asks for, if that is all in which it differs from the revision. */
export function editedParallelism({ declared }: World, revision: Revision): number | undefined {
  const { parallelism } = revision.spec;
  const isAlone = declared.parallelism !== parallelism && isRevisionOf({ ...declared, parallelism }, revision);
  return isAlone ? declared.parallelism : undefined;
}

/** The autoscaler's settings for the revision that runs. */
export const autoscalerOf = (world: World): Policy['autoscaler'] =>
  policyOf(world, world.ledger.run?.revision).autoscaler;

/** A run that is meant to scale is surveyed before any edit needs that. */
export const isMeantToScale = (world: World, { host }: Subject): boolean =>
  autoscalerOf(world) !== undefined || host.origin?.adaptive === true;

async function read(flink: Flink, { id }: Run): Promise<World['layout']> {
  const [found = [], settings] = await Promise.all([flink.vertices(id), flink.configuration()]);
  const vertices = found.map((vertex): JobVertex => ({ ...vertex, name: shorten(vertex.name, 60) }));
  if (vertices.length === 0) return undefined;
  if (!isAdaptive(settings)) return { vertices };
  const required: Sizes | undefined = await flink.requirements(id);
  return required && { vertices, required };
}

export async function withLayout({ tenants }: Context, world: World): Promise<World> {
  const subject = subjectOf(world);
  if (!subject) return world;
  const { run, revision, host } = subject;
  if (!isMeantToScale(world, subject) && !revision.shape && !editedParallelism(world, revision)) return world;
  const clients = await tenants.get(host.cluster, world.resource.metadata.namespace);
  return { ...world, layout: await bestEffort(read(clients.flink(host.address), run)) };
}
