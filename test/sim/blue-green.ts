/** A FlinkBlueGreenJob in the simulation: its edits, and its promises as the models can tell them. */
import { isExcused } from './excuses.ts';
import { factsOf } from './facts.ts';
import { programOf } from './models/program.ts';

export const PAIR = 'pair';
export const PLURAL = 'flinkbluegreenjobs';
export const NEVER = ['--behind', '999999999'];

const sideOf = ({ settings }) => /-(blue|green)\/checkpoints/.exec(settings['execution.checkpointing.dir'])?.[1];
const conditionOf = (resource, wanted) => resource?.status?.conditions?.find(({ type }) => type === wanted);

export const sidesOf = ({ kubernetes }) =>
  kubernetes.list('flinkjobs').filter(({ metadata }) => metadata.labels?.['flinkyarn.io/side']);

export class Switches {
  runs = [];
  #active;
  #resource;

  constructor(world) {
    this.world = world;
  }

  get working() {
    return this.runs.filter(({ isProcessing }) => isProcessing);
  }

  submitted(job, from) {
    const mayOverlap = !job.program.commits || this.#resource.spec.cutover.overlap === 'always';
    if (!mayOverlap && this.working.some((run) => run.program.commits && run.side !== sideOf(job)))
      this.world.promises.break('Never two', `${sideOf(job)} starts beside a side that has transactions open`);
    const hasState = this.runs.some((run) => run.wasActive && run.latest);
    if (hasState && from === 'empty' && this.#resource.spec.template.spec.job.upgradeMode !== 'stateless')
      this.world.promises.break('Never without its state', `${sideOf(job)} starts empty`);
    this.runs.push(Object.assign(job, { side: sideOf(job), wasActive: sideOf(job) === this.#active }));
  }

  stored(resource) {
    const [before, { active, ledger } = {}] = [this.#resource, resource.status];
    const isCutover = before?.metadata.uid === resource.metadata.uid && before.status?.ledger.next && ledger?.leaving;
    this.#resource = resource;
    if (!active || active === this.#active) return;
    this.#active = active;
    if (!isCutover) return;
    this.world.trace.count('a cutover');
    const { label } = programOf(undefined, resource.spec.template.spec.job.args);
    const runs = this.runs.filter(({ side, program }) => side === active && program.label === label);
    const hasCaughtUp = ({ checkpointedAt, backlog, hasRead, program }) =>
      checkpointedAt &&
      (hasRead || isExcused('An idle source', factsOf(this.world, PAIR), this.runs)) &&
      backlog + program.buffers <= resource.spec.cutover.maxPendingRecords;
    const isAlone = !this.working.some(({ side }) => side !== active);
    if (!runs.some((run) => hasCaughtUp(run) || (isAlone && run.checkpointedAt)))
      this.world.promises.break('Check before you stop', `${active} takes over before it has caught up`);
    for (const run of runs) run.wasActive = true;
  }
}

const someSide = (user, random) => random.pick(sidesOf(user.world))?.metadata.name;

export const PAIR_EDITS = {
  'blue/green: good program': (user) => user.blueGreen(PAIR, {}, []),
  'blue/green: a backlog': (user, random) => user.blueGreen(PAIR, {}, ['--behind', String(random.between(1, 40_000))]),
  'blue/green: never catches up': (user) => user.blueGreen(PAIR, {}, NEVER, { timeout: '2m' }),
  'blue/green: main() throws': (user) => user.blueGreen(PAIR, {}, ['--throw', 'no']),
  'blue/green: state does not fit': (user) =>
    user.blueGreen(PAIR, { restartPolicy: { maxRestarts: 1 } }, ['--uid', 'other']),
  'blue/green: a transactional sink': (user) => user.blueGreen(PAIR, {}, ['--commits']),
  'blue/green: no new run': (user, random) => user.blueGreen(PAIR, { savepoints: { keep: random.between(1, 9) } }),
  'blue/green: suspension': (user, random) =>
    user.blueGreen(PAIR, { job: { state: random.pick(['suspended', 'running', 'running']) } }),
  'blue/green: a side is deleted': (user, random) =>
    someSide(user, random) && user.delete('flinkjobs', someSide(user, random)),
  'blue/green: deletion': (user) => deletePair(user),
};

/** docs/blue-green.md excepts a deletion after etcd was lost and before the sides are back. */
export function deletePair(user) {
  const { world } = user;
  const { active, next, leaving } = user.get(PLURAL, PAIR)?.status?.ledger ?? {};
  const known = sidesOf(user.world).filter(({ status }) => status?.ledger?.homes.length > 0);
  const { creationTimestamp } = user.get(PLURAL, PAIR)?.metadata ?? {};
  const isReapplied = factsOf(world, PAIR).blows.some(
    ({ kind, at }) => kind === 'etcd' && at >= Date.parse(creationTimestamp),
  );
  if (isReapplied && (!active?.spec || known.length < (next || leaving ? 2 : 1)))
    for (const name of [PAIR, `${PAIR}-blue`, `${PAIR}-green`]) world.noteBlow('unguarded deletion', { name });
  user.delete(PLURAL, PAIR);
}

/** Says what is wrong with it once faults have stopped. */
export function complaintAboutPair({ world }, resource) {
  const { metadata, spec, status } = resource;
  const { reason, message, observedGeneration } = conditionOf(resource, 'Ready') ?? {};
  const [sides, { working }] = [sidesOf(world), world.promises.switches];
  const template = spec.template.spec;
  const runsTemplate = working[0]?.program.label === programOf(undefined, template.job.args).label;
  const isAbandoned = working.some(({ since }) =>
    isExcused('A deletion without a finalizer', factsOf(world, PAIR), since),
  );
  const isOneSide =
    sides.map((job) => job.metadata.name).join() === `${PAIR}-${status?.active}` &&
    (isAbandoned || working.every(({ side }) => side === status.active));
  const ofSide = conditionOf(sides[0], 'Ready');
  const isTrue =
    {
      Running: isAbandoned || (working.length === 1 && runsTemplate),
      Suspended: template.job.state === 'suspended' && (isAbandoned || working.length === 0),
    }[reason] ??
    (status?.ledger.rejected ? conditionOf(resource, 'Stalled') : reason === ofSide?.reason && reason !== 'Preparing');
  const isRight = observedGeneration === metadata.generation && !metadata.deletionTimestamp && isOneSide && isTrue;
  return isRight
    ? undefined
    : `${PAIR} has ${sides.length} sides and ${working.length} runs, and says ${reason}: ${message}`;
}
