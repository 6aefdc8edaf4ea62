/** What the ledgers of FlinkJob and FlinkSession have in common. Each is kept in status, and in a journal on HDFS. */
import { z } from 'zod';
import { distribution } from '../api/yarn-cluster.ts';
import type { Reason } from '../runtime/reason.ts';
import { codecOf } from './codec.ts';
import { decodeHost, encodeHost, type Host, host } from './host.ts';

/** The resource's folder on a cluster's HDFS. */
const stateFolder = z.object({ cluster: z.string(), folder: z.string() });
export type StateFolder = z.output<typeof stateFolder>;

/** Any reason is read, also one that a later release has added. */
export const problem = z.object({ reason: z.string().transform((reason) => reason as Reason), message: z.string() });

const lineageId = z.string().regex(/^[\w-]+$/);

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
export type RolloutMove = z.output<typeof move>;

export const storedHosting = z.object({
  format: z.literal(1),
  /** Begins with the UID of the resource that began this ledger. It outlives that resource if Kubernetes is rebuilt. */
  line: lineageId,
  /** Lineages whose deletion was cut short, and whose files may be left. */
  formerLines: z.array(lineageId).optional(),
  /** The journal is in the first. Others are from before a move, and may still hold files. */
  homes: z.array(stateFolder),
  /** Where a move has begun that was not completed. Empty folders may be left there. */
  triedHomes: z.array(stateFolder).optional(),
  /** The newest entry that we know of, and the digest of the ledger in it. `offered` has those of the ledgers that may be in the next. */
  journal: z.object({ n: z.number(), digest: z.string(), offered: z.array(z.string()).optional() }),
  hosts: z.array(host),
  revisions: z.record(z.string(), z.unknown()),
  rollout: move.optional(),
  /** Why the last standby failed or was ended, and how many in a row have. */
  noStandby: z.object({ at: z.number(), tries: z.number(), cause: problem }).optional(),
  /** Applications that have ended, and whose znodes have yet to be removed. */
  leftInZooKeeper: z.array(host.shape.app).optional(),
});
export type StoredHosting = z.output<typeof storedHosting>;

type Renamed = 'line' | 'formerLines' | 'homes' | 'triedHomes' | 'hosts';

/** A stored ledger with the names that the rules use. */
export type Decoded<Stored extends StoredHosting> = Omit<Stored, Renamed> & {
  lineageId: string;
  formerLineageIds?: string[];
  stateFolders: StateFolder[];
  triedStateFolders?: StateFolder[];
  hosts: Host[];
};
export type HostingLedger = Decoded<StoredHosting>;

export function decodeHosting<Stored extends StoredHosting>(stored: Stored): Decoded<Stored> {
  const { line, formerLines, homes, triedHomes, hosts, ...rest } = stored;
  const renamed = {
    lineageId: line,
    formerLineageIds: formerLines,
    stateFolders: homes,
    triedStateFolders: triedHomes,
  };
  return { hosts: hosts.map(decodeHost), ...renamed, ...rest };
}

export function encodeHosting<L extends HostingLedger>(
  ledger: L,
): Omit<L, Exclude<keyof HostingLedger, keyof StoredHosting> | 'hosts'> & Pick<StoredHosting, Renamed> {
  const { lineageId: line, formerLineageIds, stateFolders, triedStateFolders, hosts, ...rest } = ledger;
  const renamed = { line, formerLines: formerLineageIds, homes: stateFolders, triedHomes: triedStateFolders };
  return { hosts: hosts.map(encodeHost), ...renamed, ...rest };
}

/** Reads that part of any kind's stored ledger. */
export const hostingOf = codecOf(storedHosting, decodeHosting, encodeHosting).decode;

export const blankLedger = (id: string): HostingLedger & { revisions: Record<string, never> } => ({
  format: 1,
  lineageId: id,
  stateFolders: [],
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

export const openRollout = ({ rollout }: HostingLedger): RolloutMove | undefined =>
  rollout?.failure ? undefined : rollout;

export const stateFolderOn = ({ stateFolders }: HostingLedger, cluster: string): StateFolder | undefined =>
  stateFolders.find((each) => each.cluster === cluster);

/** Everything of ours in a state folder that is not state. Each lineage has its own, so a late clean-up spares a namesake. */
export const workFolder = (ledger: Pick<HostingLedger, 'lineageId'>, { folder }: StateFolder): string =>
  `${folder}/work/${ledger.lineageId}`;
