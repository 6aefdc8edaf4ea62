/**
 * Status can be lost with etcd, or go back with a backup. So nothing is done until the journal holds the ledger that
 * it was decided on. Whatever a ledger knows beyond the newest entry has had no effect, and is dropped unless
 * it cannot be observed again.
 */
import type { Report } from '../../kube/conditions.ts';
import type { Codec } from '../../ledger/codec.ts';
import { type StateFolder, type HostingLedger, workFolder } from '../../ledger/hosting.ts';
import { digestOf, type Entry, type JournalFormat } from '../../ledger/journal.ts';
import { digest, sameJson } from '../../runtime/ids.ts';
import {
  type Action,
  alongside,
  ask,
  attemptOf,
  failureOf,
  isNote,
  needsJournal,
  type Note,
  progress,
  RETRY,
  type Step,
  wait,
  type Wait,
} from '../loop/step.ts';
import { append, entryAfter } from './journal-files.ts';
import { type HostingWorld, isDeleting } from './world.ts';

const READING = progress('Preparing', 'Reading the journal on HDFS.');

/** A write can arrive after its resource is gone, and a namesake has begun the journal anew. */
const isStraggler = ({ ledger, resource }: HostingWorld, entry: Entry<HostingLedger>): boolean =>
  ledger.journal.n > 0 &&
  entry.ledger.lineageId !== ledger.lineageId &&
  entry.created < resource.metadata.creationTimestamp;

/** A deletion ends with such a ledger, and then removes the work folder. That request may still be on its way. */
const needsNoFiles = ({ hosts, revisions }: HostingLedger): boolean =>
  hosts.length === 0 && Object.keys(revisions).length === 0;

/** A write can succeed although its reply is lost. The ledger has then gone on from that entry, and knows more. */
const wasOffered = ({ journal }: HostingLedger, entry: HostingLedger['journal']): boolean =>
  entry.n === journal.n + 1 && journal.offered?.includes(entry.digest) === true;

/** The ledger, after an entry that it did not know. */
export function absorb<L extends HostingLedger>(
  world: HostingWorld<L>,
  journalFormat: JournalFormat<L>,
  stateFolder: StateFolder,
  entry: Entry<L>,
): L {
  const journal = { n: entry.n, digest: digestOf(journalFormat, entry.ledger) };
  if (isStraggler(world, entry)) return { ...world.ledger, journal };
  // The UID alone may have been a lineage before, if Kubernetes has been restored from a backup.
  const lineageId = `${world.resource.metadata.uid}-${entry.n}`;
  if (entry.deleted) return { ...journalFormat.inherit(lineageId, entry.ledger), stateFolders: [stateFolder], journal };
  if (journal.digest === digestOf(journalFormat, world.ledger) || wasOffered(world.ledger, journal))
    return { ...world.ledger, journal };
  const known = journalFormat.withObserved?.(entry.ledger, world.ledger) ?? entry.ledger;
  return {
    ...(journalFormat.withoutAddresses?.(known) ?? known),
    ...(needsNoFiles(known) &&
      !isDeleting(world) && { lineageId, formerLineageIds: [...(known.formerLineageIds ?? []), known.lineageId] }),
    stateFolders: [stateFolder, ...entry.ledger.stateFolders.slice(1)],
    journal,
    // The tenant can write the journal, so addresses are taken from YARN again.
    hosts: entry.ledger.hosts.map((host) => ({ ...host, address: undefined })),
  };
}

/** Before anything else, a resource looks whether it has a past. */
export function findJournal<L extends HostingLedger>(
  world: HostingWorld<L>,
  journalFormat: JournalFormat<L>,
): Step<L> | undefined {
  const { ledger, location } = world;
  if (ledger.stateFolders.length > 0) return undefined;
  if ('failure' in location) return wait(location.failure, RETRY);
  const { stateFolder } = location;
  const reading: Action<Entry<L> | undefined> = {
    key: `find-journal:${digest(stateFolder)}`,
    changes: 'nothing',
    run: (ctx) => entryAfter(ctx, { stateFolder, ledger, codec: journalFormat }, 0),
  };
  return ask(world, reading, READING, (entry) =>
    entry ? absorb(world, journalFormat, stateFolder, entry) : { ...ledger, stateFolders: [stateFolder] },
  );
}

/** The journal follows the spec's cluster and the tenant's stateDir, since that is where a rebuilt resource would look. */
export const holdsJournal = ({ stateFolders }: HostingLedger, stateFolder: StateFolder): boolean =>
  sameJson(stateFolder, stateFolders[0]);

export const openStateFolder = <L extends HostingLedger>(
  ledger: L,
  codec: Codec<L>,
  stateFolder: StateFolder,
): Action<Entry<L> | undefined> => ({
  key: `open-state-folder:${digest(stateFolder)}`,
  changes: 'unrecorded',
  async run(ctx) {
    const entry = await entryAfter(ctx, { stateFolder, ledger, codec }, 0);
    await (await ctx.clients(stateFolder.cluster)).hdfs.makeFolder(workFolder(ledger, stateFolder), 0o700);
    return entry;
  },
});

/** A status from before the move may come back, and add to the old journal. The new one must still be ahead then. */
const LEAD = 1000;

export function moveJournalTo<L extends HostingLedger>(
  world: HostingWorld<L>,
  journalFormat: JournalFormat<L>,
  stateFolder: StateFolder,
): Step<L> {
  const { ledger } = world;
  const { triedStateFolders = [] } = ledger;
  const isOther = (each: StateFolder): boolean => !sameJson(each, stateFolder);
  if (triedStateFolders.every(isOther))
    return { ledger: { ...ledger, triedStateFolders: [...triedStateFolders, stateFolder] } };
  return ask(world, openStateFolder(ledger, journalFormat, stateFolder), READING, (entry) => {
    const isAhead =
      entry && !entry.deleted && entry.n > ledger.journal.n && entry.ledger.lineageId === ledger.lineageId;
    if (isAhead) return absorb(world, journalFormat, stateFolder, entry);
    return {
      ...ledger,
      stateFolders: [stateFolder, ...ledger.stateFolders.filter(isOther)],
      triedStateFolders: triedStateFolders.some(isOther) ? triedStateFolders.filter(isOther) : undefined,
      journal: { n: Math.max(ledger.journal.n, entry?.n ?? 0) + LEAD, digest: '' },
    };
  });
}

const auditKey = ({ journal }: HostingLedger): string => `audit:${journal.n}`;

/** Looks once whether the journal is ahead, as it is when Kubernetes has been restored from a backup. */
function audit<L extends HostingLedger>(
  world: HostingWorld<L>,
  journalFormat: JournalFormat<L>,
  stateFolder: StateFolder,
  step: Wait,
): Step<L> {
  const { ledger } = world;
  const reading: Action<Entry<L> | undefined> = {
    key: auditKey(ledger),
    changes: 'nothing',
    run: (ctx) => entryAfter(ctx, { stateFolder, ledger, codec: journalFormat }, ledger.journal.n),
  };
  const outcome = attemptOf(world, reading)?.outcome;
  if (!outcome || 'failure' in outcome) return alongside(step, { report: READING, wants: [reading] });
  if (outcome.value) return { ledger: absorb(world, journalFormat, stateFolder, outcome.value), used: reading.key };
  return { ...step, held: [...(step.held ?? []), reading] };
}

/**
 * Before any write, checks once that HDFS has no newer journal entry. After a restore from a backup, the status may be older
 * than the journal. This is for actions that no later entry fences.
 */
export function audited<L extends HostingLedger>(
  world: HostingWorld<L>,
  journalFormat: JournalFormat<L>,
  step: Step<L>,
): Step<L> {
  const [stateFolder] = world.ledger.stateFolders;
  if (isNote(step) || !stateFolder || !step.wants.some(needsJournal)) return step;
  const key = auditKey(world.ledger);
  const outcome = world.attempts.get(key)?.outcome;
  const waiting = { report: failureOf(world, { key }) ?? step.report, wants: [], held: step.wants, after: step.after };
  return audit(world, journalFormat, stateFolder, outcome && 'value' in outcome ? step : waiting);
}

const WITHOUT_ROOM =
  'Free some space, or raise the quota. A job needs no room to be suspended with job.upgradeMode last-state, or deleted with deletionPolicy cancel.';

/** While HDFS is down, a ledger can change any number of times. */
const MOST_OFFERED = 16;

/** Notes that the next entry may have this ledger, unless that is noted already. */
function offer<L extends HostingLedger>(ledger: L, journalFormat: JournalFormat<L>): Note<L> | undefined {
  const [own, { offered = [] }] = [digestOf(journalFormat, ledger), ledger.journal];
  if (offered.includes(own)) return undefined;
  return { ledger: { ...ledger, journal: { ...ledger.journal, offered: [own, ...offered].slice(0, MOST_OFFERED) } } };
}

const isUnused = ({ journal, hosts }: HostingLedger): boolean => journal.n === 0 && hosts.length === 0;

/** The step while the journal is being written. `doing` says how that goes. */
function heldBack(world: HostingWorld, step: Wait, write: Action, doing: Report): Wait {
  const failure = failureOf(world, write);
  const isFull = failure?.reason === 'HdfsQuotaExceeded';
  // A deletion must be able to stop its application even if the folder cannot be written.
  const isFree = (action: Action): boolean =>
    !needsJournal(action) ||
    (isFull && action.changes !== 'anything') ||
    (failure !== undefined && isDeleting(world) && (action.changes === 'ends' || isUnused(world.ledger)));
  const held = step.wants.filter((action) => !isFree(action));
  const isBlocked = held.length > 0 || failure?.reason === 'StateFolderTaken';
  const blocked = isFull ? { ...doing, message: `${doing.message} ${WITHOUT_ROOM}` } : doing;
  return {
    report: isBlocked ? blocked : step.report,
    wants: [write, ...step.wants.filter(isFree)],
    held: [...held, ...(step.held ?? [])],
    after: step.after,
  };
}

/** Holds back the step's actions until the journal has the ledger. */
export function journaled<L extends HostingLedger>(
  world: HostingWorld<L>,
  journalFormat: JournalFormat<L>,
  step: Step<L>,
): Step<L> {
  const { ledger } = world;
  const [stateFolder] = ledger.stateFolders;
  if (isNote(step) || step.finished || !stateFolder) return step;
  // Progress soon leads to a write, which finds a newer entry. An action that has failed may be repeated for days.
  const isGettingOn = step.report.state === 'progressing' && !step.wants.some((action) => failureOf(world, action));
  const withoutWriting = (): Step<L> => (isGettingOn ? step : audit(world, journalFormat, stateFolder, step));
  if (ledger.journal.digest === digestOf(journalFormat, ledger)) return withoutWriting();
  const write: Action<{ written: boolean; entry: Entry<L> }> = {
    key: `journal:${stateFolder.folder}/runs/${ledger.journal.n + 1}`,
    changes: 'unrecorded',
    run: (ctx) => append(ctx, { stateFolder, ledger, codec: journalFormat }),
    // Another writer's entry may tell of things that happened after the last observation.
    isBookkeeping: ({ written }) => written,
  };
  const looksOnly = !step.wants.some(needsJournal);
  // While it is only finding things out, the ledger is about to change again.
  const isFindingOut = step.wants.length > 0 && step.report.state === 'progressing';
  // An adopted job runs before its first entry, which is all that would be known of it after a loss of etcd.
  const canWait = looksOnly && (isUnused(ledger) || (isFindingOut && ledger.journal.n > 0));
  if (canWait && !attemptOf(world, write)) return withoutWriting();

  const writing = ask(world, write, step.report, ({ written, entry }) =>
    written
      ? { ...ledger, journal: { n: entry.n, digest: digestOf(journalFormat, entry.ledger) } }
      : absorb(world, journalFormat, stateFolder, entry),
  );
  if (isNote(writing)) return writing;
  return offer(ledger, journalFormat) ?? heldBack(world, step, write, writing.report);
}
