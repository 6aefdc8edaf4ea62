/** What the ledgers of FlinkJob and FlinkSession have in common. Each is kept in status, and in a journal on HDFS. */
import { z } from 'zod';
import { distribution } from '../api/yarn-cluster.ts';
import type { Reason } from '../runtime/reason.ts';
import { type Host, host } from './host.ts';

/** The resource's folder on a cluster's HDFS. */
const home = z.object({ cluster: z.string(), folder: z.string() });
export type Home = z.output<typeof home>;

/** Any reason is read, also one that a later release has added. */
export const problem = z.object({ reason: z.string().transform((reason) => reason as Reason), message: z.string() });

const line = z.string().regex(/^[\w-]+$/);

/** A FlinkRollout's move, while it is under way and after it has failed. */
const move = z.object({
  /** The FlinkRollout's UID. */
  id: z.string(),
  revision: z.string(),
  /** The host to leave, and the distribution to go back to. */
  from: z.string(),
  distribution: distribution.optional(),
  failure: problem.optional(),
});
export type Move = z.output<typeof move>;

export const hostingLedger = z.object({
  format: z.literal(1),
  /** Begins with the UID of the resource that began this ledger. It outlives that resource if Kubernetes is rebuilt. */
  line,
  /** Lines whose deletion was cut short, and whose files may be left. */
  formerLines: z.array(line).optional(),
  /** The journal is in the first. Others are from before a move, and may still hold files. */
  homes: z.array(home),
  /** Where a move has begun that was not completed. Empty folders may be left there. */
  triedHomes: z.array(home).optional(),
  /** The newest entry that we know of, and the digest of the ledger in it. */
  journal: z.object({ n: z.number(), digest: z.string() }),
  hosts: z.array(host),
  revisions: z.record(z.string(), z.unknown()),
  rollout: move.optional(),
  /** Applications that have ended, and whose znodes have yet to be removed. */
  leftInZooKeeper: z.array(host.shape.app).optional(),
});
export type HostingLedger = z.output<typeof hostingLedger>;

export const blankLedger = (id: string): HostingLedger & { revisions: Record<string, never> } => ({
  format: 1,
  line: id,
  homes: [],
  journal: { n: 0, digest: '' },
  hosts: [],
  revisions: {},
});

export const hostOf = ({ hosts }: HostingLedger, app: string | undefined): Host | undefined =>
  hosts.find((each) => each.app === app);

export const withHost = <L extends HostingLedger>(ledger: L, changed: Host): L => ({
  ...ledger,
  hosts: hostOf(ledger, changed.app)
    ? ledger.hosts.map((each) => (each.app === changed.app ? changed : each))
    : [...ledger.hosts, changed],
});

export const withoutHost = <L extends HostingLedger>(ledger: L, { app }: Host): L => ({
  ...ledger,
  hosts: ledger.hosts.filter((each) => each.app !== app),
});

export const isReleased = ({ releasedAt }: Host): boolean => releasedAt !== undefined;

export const openMove = ({ rollout }: HostingLedger): Move | undefined => (rollout?.failure ? undefined : rollout);

export const homeOn = ({ homes }: HostingLedger, cluster: string): Home | undefined =>
  homes.find((each) => each.cluster === cluster);

/** Everything of ours in a home that is not state. Each line has its own, so a late clean-up spares a namesake. */
export const workFolder = (ledger: Pick<HostingLedger, 'line'>, { folder }: Home): string =>
  `${folder}/work/${ledger.line}`;
