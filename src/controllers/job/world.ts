import type { FlinkJob } from '../../api/flink-job.ts';
import {
  type Checkpoints,
  type CheckpointSettings,
  type Flow,
  isTerminal,
  type JobFailure,
  type JobResult,
  type JobSummary,
  type JobVertex,
  type Savepoint,
  type Sizes,
} from '../../flink/flink.ts';
import type { Host } from '../../ledger/host.ts';
import { hostOf } from '../../ledger/hosting.ts';
import { type Ledger, revisionOf, type Run } from '../../ledger/job/model.ts';
import type { RunSpec } from '../../ledger/revision.ts';
import { SECOND } from '../../runtime/clock.ts';
import { ifPresent, type Observation } from '../../runtime/observation.ts';
import type { Taken } from '../../snapshots/catalogue.ts';
import { type HostingWorld, viewOf } from '../hosts/world.ts';
import type { Step as AnyStep } from '../loop/step.ts';
import type { Profile } from './sizing/profile.ts';

/** What the JobManager says of the live run, beyond its summary. Each part is fetched only when it matters. */
export interface RunDetails {
  /** The id of the run that they are about. */
  run?: string;
  /** How far the operator's clock is ahead of the JobManager's. */
  clockLead?: number;
  batch?: boolean;
  checkpointSettings?: CheckpointSettings;
  checkpoints?: Checkpoints;
  failures?: JobFailure[];
  /** Only of a run that has yet to read its first record. */
  flow?: Observation<Flow>;
  flinkVersion?: string;
  mainFailure?: string;
  /** What the driver of a Python job printed before it failed. */
  output?: string;
  result?: Observation<JobResult>;
  /** For a job that was cancelled or has failed: whether a TaskManager may not have heard of that. */
  mayHaveStray?: Observation<boolean>;
  stop?: { trigger: string; savepoint: Observation<Savepoint> };
}

export interface Layout {
  vertices: JobVertex[];
  /** What Flink has been asked to give them. Absent without the adaptive scheduler. */
  required?: Sizes;
}

/** Everything that a decision about one FlinkJob may depend on. */
export interface World extends HostingWorld<Ledger> {
  resource: FlinkJob;
  declared: RunSpec;
  /** For whichever job or trigger id this pass may need. */
  freshId: string;
  details: RunDetails;
  /** Only for a run that is, or is to be, rescaled. */
  layout?: Layout;
  /** What the polls have measured. */
  profile?: Profile;
  /** For a side of a FlinkBlueGreenJob: what the autoscaler has decided for the other. */
  sizesOfOtherSide?: Ledger['autoscaled'];
  /** The applications that the FlinkSessions in question offer, by name. */
  sessions: Record<string, string | undefined>;
  /** The leases of their applications. */
  sessionLeases: Record<string, Host['lease']>;
  /** Whether it is this job's turn to follow its session, or to leave a node that is being decommissioned. */
  mayMove: boolean;
  /** The hosts that lack slots because their queue is full. */
  crowded: string[];
  /** The queues, as `cluster/queue`, in which another job is warming a host. Few decisions ask, so it is looked up then. */
  warming: () => string[];
  /** Whether a folder is in a place that the live run's tenant can reach. True if that is not known. */
  canList: (folder: string) => boolean;
  /** Whether a YarnCluster has `maintenance: suspend`. */
  isSuspending: (cluster: string) => boolean;
  /** The newest of its completed FlinkSavepoints. It is only shown: no run starts from it unless the spec names it. */
  requested?: Taken;
}

export type Step = AnyStep<Ledger>;

/** The journal, or a start, can put another run in the ledger after the observation. Nothing is known of that one yet. */
export const withOwnDetails = (world: World): World =>
  world.details.run === undefined || world.details.run === world.ledger.run?.id
    ? world
    : { ...world, details: {}, layout: undefined };

export function hostOfRun({ ledger }: World, run: Run): Host {
  const host = hostOf(ledger, run.app);
  if (!host) throw new Error(`The ledger has no host ${run.app}`);
  return host;
}

export const jobsOn = (world: HostingWorld, app: string): JobSummary[] | undefined =>
  ifPresent(viewOf(world, app).jobManager)?.jobs;

export const isMultiPart = (ledger: Ledger, run: Run): boolean =>
  revisionOf(ledger, run.revision).spec.program.multiPart;

/** The run as Flink lists it. A multi-part program has no job of its own. */
export const summaryOf = (world: HostingWorld, run: Run): JobSummary | undefined =>
  jobsOn(world, run.app)?.find(({ id }) => id === run.id);

/** Until then, a TaskManager is most likely just starting. */
export const SLOW_SLOTS = 20 * SECOND;

/** Whether a job has had no running task for longer than a start takes. */
export function isHeldBack(job: JobSummary): boolean {
  const { tasks, changedAt = 0, reportedAt = 0 } = job;
  return !isTerminal(job) && tasks.running === 0 && reportedAt > changedAt + SLOW_SLOTS;
}

/** The job that shows how a run is doing. The jobs of a multi-part program come and go, so only one that is held back does. */
export const tellingJobOf = (world: HostingWorld<Ledger>, run: Run): JobSummary | undefined =>
  isMultiPart(world.ledger, run) ? jobsOn(world, run.app)?.find(isHeldBack) : summaryOf(world, run);

/** A JobManager is asked for its version once. */
export const knownVersion = ({ status }: FlinkJob, { app }: Run): string | undefined =>
  status?.application?.id === app ? status.revision?.flinkVersion : undefined;

/** Flink's times are those of the JobManager's machine, whose clock may differ from the operator's. */
export const onOurClock = ({ details }: World, flinkTime: number): number => flinkTime + (details.clockLead ?? 0);
