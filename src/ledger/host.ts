import { z } from 'zod';
import { distribution } from '../api/yarn-cluster.ts';
import { splits } from './sizing.ts';

/** YARN's type for the applications that we start, as for those of Flink's own client. */
export const APPLICATION_TYPE = 'Apache Flink';

/** What a host took from outside its spec. `digests` is by a name that people can read. */
const inputs = z.object({ distribution, flinkVersion: z.string(), digests: z.record(z.string(), z.string()) });
export type Inputs = z.output<typeof inputs>;

/** What the operator knows of the lease with which a host's JVMs fence themselves. */
const lease = z.object({
  folder: z.string(),
  millis: z.number(),
  /** Set while its JobManager may have the long lease of a maintenance hold. */
  hold: z.enum(['beginning', 'begun', 'ending']).optional(),
  /** A TaskManager that has missed the end of the last hold has the long lease until then. */
  heldUntil: z.number().optional(),
  /** Why the host was taken over. */
  silent: z.enum(['node', 'jobManager', 'ended']).optional(),
  /** Neither HDFS nor YARN has confirmed the lease since then. */
  revokedAt: z.number().optional(),
});
export type Lease = z.output<typeof lease>;

/** A YARN application that runs a Flink cluster, as a ledger records it. */
export const host = z.object({
  app: z.string().regex(/^application_\d+_\d+$/),
  cluster: z.string(),
  /** The ResourceManagers that know the application, as `host:port`. Any other proves nothing by not knowing it. */
  resourceManagers: z.array(z.string()).optional(),
  /** Whether the operator may stop it. It may not stop a borrowed session. */
  owned: z.boolean(),
  /** `intended` until YARN has reported it. Only until then may it be submitted again. */
  stage: z.enum(['intended', 'seen']),
  since: z.number(),
  /** Set once, when the host is no longer wanted or has ended. */
  releasedAt: z.number().optional(),
  /** Set in application mode, where the host runs one program by itself and takes no other. */
  boots: z.boolean().optional(),
  /** The host starts behind a gate, and this is the id of the run that it will start once that is opened, and which state its check lets that drop. */
  gate: z.object({ job: z.string(), permissions: z.string().optional() }).optional(),
  /** Set for a JobManager that has no TaskManagers, and only tries a main(). */
  preflight: z.boolean().optional(),
  /** Set while it is, or is being made, the standby. The digests say what it was made for. */
  standby: z.object({ inputs: z.string(), differences: z.string() }).optional(),
  /** What the operator launched the host from; absent if somebody else did. */
  origin: z
    .object({
      revision: z.string(),
      hash: z.string(),
      folder: z.string(),
      queue: z.string(),
      slots: z.number(),
      adaptive: z.boolean().optional(),
      inputs: inputs.optional(),
      /** Set if sizing gave it other memory than its spec does. */
      sizes: splits.optional(),
    })
    .optional(),
  /** The folder in which Flink archives its ended jobs. */
  archive: z.string().optional(),
  /** Set if it uses ZooKeeper. Its znode and its folder under `storageDir` are named by its application's id. */
  zooKeeper: z.object({ storageDir: z.string().optional() }).optional(),
  /** How long a TaskManager can go on working after it has lost its JobManager. */
  graceMs: z.number(),
  /** Absent if the host was adopted, launched by an older release, or told to do without. */
  lease: lease.optional(),
  /** When to replace the host, because the token that its new containers need is nearing its end. Only the first release wrote `failure`. */
  renewal: z.object({ at: z.number(), failure: z.string().optional() }).optional(),
  /** While YARN decommissions one of its nodes: when we expect YARN to stop waiting for it. */
  drainBy: z.number().optional(),
  /** How many programs its JobManager has loaded, each of which may leak classes. */
  loads: z.number(),
  /** The JobManager's last known REST address and container. */
  address: z.string().optional(),
  master: z.object({ id: z.string(), node: z.string() }).optional(),
  /** When a later attempt of its JobManager was first seen. */
  attemptAt: z.number().optional(),
  /** The container of the attempt before that. */
  formerMaster: z.object({ id: z.string(), node: z.string() }).optional(),
  /** Where its containers are. YARN no longer says once the application has ended. */
  nodes: z.array(z.string()),
  /** Nodes that it has just lost, where a TaskManager may not know so yet. */
  left: z.object({ nodes: z.array(z.string()), at: z.number() }).optional(),
  /** When its JobManager was first known to have ended. */
  goneAt: z.number().optional(),
  /** YARN has said that its program succeeded, and may forget that before its end is proved. */
  succeeded: z.literal(true).optional(),
});
type StoredHost = z.output<typeof host>;
export type Host = Omit<StoredHost, 'boots'> & { applicationMode?: boolean };

// On Node 20, a literal that begins with a spread gets a new hidden class every time, and thousands of these are kept.
export const decodeHost = ({ boots, ...stored }: StoredHost): Host => ({ applicationMode: boots, ...stored });
export const encodeHost = ({ applicationMode, ...rest }: Host): StoredHost => ({ boots: applicationMode, ...rest });

/** Whether it has a container on the node, which is given by its host name, short or in full, and perhaps with its web port. */
export function isOnNode({ nodes }: Host, wanted: string): boolean {
  const name = wanted.trim().toLowerCase();
  return nodes.some((node) =>
    [node, node.replace(/:\d+$/, ''), node.replace(/\.[a-z].*/i, '')].some((each) => each.toLowerCase() === name),
  );
}

/** Flink 2 files its archives under this id, which would otherwise be random. */
export const flinkClusterId = (app: string): string => app.replace(/\D/g, '').padStart(32, '0');
