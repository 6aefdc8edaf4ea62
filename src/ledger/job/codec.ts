/** Between the stored ledger and the rules' one. Decoding and then encoding changes nothing, so an upgrade of the operator writes nothing for it. */
import type { FlinkJob } from '../../api/flink-job.ts';
import { codecOf } from '../codec.ts';
import { decodeHost, encodeHost, type Host } from '../host.ts';
import { blankLedger, decodeHosting, encodeHosting } from '../hosting.ts';
import type { JournalFormat } from '../journal.ts';
import { ledgerReader } from '../reader.ts';
import type { Policy, Revision } from '../revision.ts';
import {
  factsOf,
  type Ledger,
  type Plan,
  type PlanStep,
  type Run,
  type Stage,
  stateLeft,
  stepOf,
  usedNonce,
  withFacts,
} from './model.ts';
import { type RestorePoint, storedLedger, type StoredLedger, type StoredPlan, type StoredRun } from './stored.ts';

function stageOf(stored: StoredRun, resume: RestorePoint | undefined): Stage {
  const { stage, ending, cancelledAt, checkpointsFirst, stop, postponed, downSince } = stored;
  if (stage === 'over' && ending) return resume ? { stage: 'concluded', ending, resume } : { stage: 'ended', ending };
  if (stage === 'stopping' && cancelledAt !== undefined) return { stage: 'cancelling', cancelledAt, checkpointsFirst };
  if (stage === 'stopping' && stop) return { stage: 'savepointing', stop };
  return stage === 'intended' ? { stage } : { stage: 'live', postponed, downSince };
}

function decodeRun(stored: StoredRun, resume: RestorePoint | undefined): Run {
  const run = { ...factsOf(stored), ...stageOf(stored, resume) };
  const obsolete = Object.entries(stored).filter(([field]) => !(field in run));
  return obsolete.length > 0 ? { ...run, obsolete: Object.fromEntries(obsolete) } : run;
}

const STORED_STAGES = {
  intended: 'intended',
  live: 'seen',
  savepointing: 'stopping',
  cancelling: 'stopping',
  ended: 'over',
  concluded: 'over',
} as const;

const encodeRun = ({ stage, resume: _resume, obsolete, ...run }: Run): StoredRun => ({
  ...obsolete,
  ...run,
  stage: STORED_STAGES[stage],
});

function decodePlan(stored: StoredPlan): Plan {
  const { terms, preflightHost, loadOn, uploadOnly, warmUp, hostAwaitedSince, ...plan } = stored;
  const todo: PlanStep[] = [];
  if (preflightHost) todo.push({ is: 'preflight', host: decodeHost(preflightHost) });
  if (loadOn !== undefined) todo.push({ is: 'load', app: loadOn, uploadOnly });
  if (warmUp !== undefined) todo.push({ is: 'warmUp', job: warmUp });
  const obsolete = loadOn === undefined ? { uploadOnly } : undefined;
  return { ...plan, host: decodeHost(plan.host), inputs: terms, todo, stepSince: hostAwaitedSince, obsolete };
}

function encodePlan(plan: Plan): StoredPlan {
  const { inputs, todo: _todo, stepSince, obsolete, ...rest } = plan;
  const preflight = stepOf(plan, 'preflight');
  return {
    ...rest,
    host: encodeHost(plan.host),
    terms: inputs,
    preflightHost: preflight && encodeHost(preflight.host),
    loadOn: stepOf(plan, 'load')?.app,
    uploadOnly: stepOf(plan, 'load')?.uploadOnly,
    warmUp: stepOf(plan, 'warmUp')?.job,
    hostAwaitedSince: stepSince,
    ...obsolete,
  };
}

function decode(stored: StoredLedger): Ledger {
  const { run, resume, plan, stable, basis, claim, untidy, ...ledger } = decodeHosting(stored);
  return {
    run: run && decodeRun(run, resume),
    inherited: run?.stage === 'over' ? undefined : resume,
    plan: plan && decodePlan(plan),
    lastGoodRevision: stable,
    specDigests: basis,
    adoptionLock: claim,
    needsPrune: untidy,
    ...ledger,
  };
}

function encode(ledger: Ledger): StoredLedger {
  const { run, inherited, plan, lastGoodRevision, specDigests, adoptionLock, needsPrune, ...rest } =
    encodeHosting(ledger);
  return {
    ...rest,
    run: run && encodeRun(run),
    resume: run?.resume ?? inherited,
    plan: plan && encodePlan(plan),
    stable: lastGoodRevision,
    basis: specDigests,
    claim: adoptionLock,
    untidy: needsPrune,
  };
}

/**
 * An older release noted no policies. The spec may be that of an edit which was refused, so what it says against a
 * revision's state is not believed, unless that revision keeps no checkpoints.
 */
export function assumedPolicy({ run }: Ledger, { spec }: Revision, declared: Policy): Policy {
  const isStateless = declared.upgradeMode === 'stateless' && run?.checkpoints !== 'retained';
  const upgradeMode = declared.upgradeMode === 'stateless' && !isStateless ? 'last-state' : declared.upgradeMode;
  return {
    ...declared,
    stateful: !isStateless && !spec.program.multiPart,
    upgradeMode: run?.claims ? 'last-state' : upgradeMode,
    claimState: declared.claimState || run?.claims === true,
    allowNonRestoredState: run?.allowNonRestoredState ?? false,
  };
}

const blank = (lineageId: string): Ledger => ({ ...blankLedger(lineageId), past: [], rejected: {}, restarts: [] });

const withoutAddress = (host: Host): Host => ({ ...host, address: undefined });

export const journalFormat: JournalFormat<Ledger> = {
  ...codecOf(storedLedger, decode, encode),
  inherit(lineageId, predecessor) {
    const { initial, adopted, otherState, dropped, migrated } = predecessor;
    const [inherited, inheritedNonce] = [stateLeft(predecessor), usedNonce(predecessor)];
    return { ...blank(lineageId), inherited, inheritedNonce, initial, adopted, otherState, dropped, migrated };
  },
  withoutAddresses: ({ plan, ...rest }) => ({
    ...rest,
    plan: plan && {
      ...plan,
      host: withoutAddress(plan.host),
      todo: plan.todo.map((step) => (step.is === 'preflight' ? { ...step, host: withoutAddress(step.host) } : step)),
    },
  }),
  withObserved(entry, { run: seen, needsPrune }) {
    // Files that were fetched for the dropped ledger are litter now.
    const known = needsPrune ? { ...entry, needsPrune } : entry;
    // A checkpoint that is not retained leaves no trace when its job fails.
    return seen?.checkpointed && known.run?.id === seen.id && known.run.app === seen.app
      ? withFacts(known, known.run, { checkpointed: true, checkpointsIn: seen.checkpointsIn })
      : known;
  },
};

const reader = ledgerReader(journalFormat, ({ metadata }: FlinkJob) => blank(metadata.uid));
export const ledgerOf = reader.own;
export const readableLedgerOf = reader.readable;
