/** The sixth promise: what may stay on HDFS, on YARN and in Kubernetes, beside a job that works and after all are deleted. */
import { MINUTE } from '../../src/runtime/clock.ts';
import { isExcused } from './excuses.ts';
import { factsOf, isHealthy } from './facts.ts';
import { hasFailed, startOf } from './line.ts';
import { ownerOf } from './specs.ts';
import { endOfProbation } from './trials.ts';
import { LAKE, STATE_DIR } from './user.ts';

const CLAIMS = 'hdfs://ns/user/flink/flink-yarn/_adoptions';
const ROOTS = [STATE_DIR, STATE_DIR.replace('//ns', '//far'), LAKE];
const STATE = /\/(checkpoints\/\w+\/chk-\d+\/_metadata|savepoints\/.*\/(_metadata|state-\d)|runs\/\d+)$/;
/** Those of the revision that runs, of the one before it and of a refused edit. */
const MOST_REVISIONS = 3;

const snapshotsIn = (files) =>
  files.filter((path) => path.endsWith('/_metadata')).map((path) => path.replace(/\/_metadata$/, ''));

function isFromBeforeTheJournal({ network: { effects }, hdfs }, facts, path) {
  const [, line] = /\/work\/([^/]+)(\/files\b|$)/.exec(path) ?? [];
  const mention = path.startsWith(CLAIMS) ? `"claim":"${path.replace(/\/\d+$/, '')}"` : line && `"line":"${line}"`;
  const isJournaled =
    !mention || effects.some(({ args: [uri, text], late }) => !late && /\/runs\//.test(uri) && text?.includes(mention));
  return isExcused('Files from before the journal', facts, { madeAt: hdfs.status(path).modifiedAt, isJournaled });
}

const isUnpruned = (world, facts, folder) =>
  !isFromBeforeTheJournal(world, facts, folder) && !isExcused('A copy after the pruning', facts, folder);

/** Says what a FlinkJob has not pruned, although its run has been stable for a minute. */
export function complaintAboutPruning(world, { metadata: { name } }) {
  const facts = factsOf(world, name);
  const { now, line, working, versions, version, apps } = facts;
  if (!working || !isHealthy(working) || !(working.checkpointedAt < now - MINUTE) || version.isDeleted)
    return undefined;
  // A run that has yet to read the record that it owes is not stable.
  if (working.program.isDeaf) return undefined;
  const { hdfs } = world;
  const earlier = line.runs.filter(
    (run) => run !== working && !run.isAdopted && run.since >= versions[version.born].from,
  );
  const isKept = (path) =>
    path === startOf(working) ||
    line.mayKeep(path) ||
    line.isNamed(path) ||
    isExcused('Dropped state on a former cluster', facts, { path });
  const snapshots = snapshotsIn(ROOTS.flatMap((root) => hdfs.leaves(root))).filter((path) => !isKept(path));
  const checkpoints = snapshots.filter((path) => earlier.some(({ id }) => path.includes(`/${id}/chk-`)));
  const stops = snapshots.filter((path) => earlier.some(({ stoppedWith }) => stoppedWith === path));
  const keep = Math.max(...line.manifestsOf(working).map(({ spec }) => spec.savepoints.keep));
  const work = (hdfs.list(`${STATE_DIR}/${name}/work`) ?? []).map((each) => `${STATE_DIR}/${name}/work/${each.name}`);
  const inside = (folder) => (hdfs.list(folder) ?? []).map((each) => `${folder}/${each.name}`);
  const revisions = work
    .map((folder) => inside(`${folder}/files`).filter((path) => isUnpruned(world, facts, path)))
    .find(({ length }) => length > MOST_REVISIONS + apps.length);
  const [litter] = [
    ...checkpoints,
    ...stops.slice(keep),
    ...(revisions && !isExcused('Old jars beside a refused one', facts) ? revisions : []),
  ];
  return litter && `FlinkJob ${name} has not pruned ${litter}`;
}

/** The files of the previous revision, if they have outlasted the probation. A host keeps those that it was launched from. */
function outlastsProbation(facts) {
  const { world, now, name, line, working, version } = facts;
  const previous = line.runs.at(-2);
  const versions = world.promises.specs.since(working.since, name);
  const isEdited = versions.some(({ run }) => run !== version.run);
  if (!previous || hasFailed(previous) || isEdited || !(now > endOfProbation(world, working) + MINUTE))
    return undefined;
  const { app } = working.manager;
  const folders = world.hdfs
    .leaves(`${STATE_DIR}/${name}/work`)
    .flatMap((path) => /^.*\/files\/[^/]+/.exec(path) ?? [])
    .filter((folder) => isUnpruned(world, facts, folder));
  const fetchedAt = Math.max(...folders.map((folder) => world.hdfs.status(folder).modifiedAt));
  const hosts = new Set([...(ownerOf(app) === name ? [app] : []), ...facts.apps]);
  const isOfEarlierRevision = (host) =>
    world.yarn.issuedAt.get(host.id) < fetchedAt ||
    line.runs.some((run) => run.manager.app === host && run.program.label !== working.program.label);
  const needed = 1 + [...hosts].filter(isOfEarlierRevision).length;
  return new Set(folders).size > needed ? [...new Set(folders)].join(' or ') : undefined;
}

/** The breaches of a FlinkJob that is at rest, and whose stable run is all that its spec asks for. */
export function neglectOf(world, { metadata: { name } }) {
  const facts = factsOf(world, name);
  const { now, working } = facts;
  if (!working?.ready || working.ready.until || !isHealthy(working) || !(working.checkpointedAt < now - MINUTE))
    return [];
  const hasJournal = ROOTS.some((root) => world.hdfs.leaves(`${root}/${name}/runs`).length > 0);
  const litter = outlastsProbation(facts);
  return [
    ...(hasJournal ? [] : [['Never two', `FlinkJob ${name} has not written its lost journal again`]]),
    ...(litter ? [['Nothing left behind', `FlinkJob ${name} has not pruned ${litter}`]] : []),
  ];
}

/** The FlinkJob, FlinkSession or FlinkBlueGreenJob that a file belongs to. */
function nameIn({ yarn, stranger }, path) {
  if (path.startsWith(CLAIMS)) return stranger.program.name;
  // On the object store, all jobs have one folder.
  const [, id] = path.startsWith(LAKE) ? (/\/([0-9a-f]{32})(\/|$)/.exec(path) ?? []) : [];
  if (id) return yarn.history.find(({ jobs }) => jobs?.has(id))?.jobs.get(id).program.name;
  return /\/flink-yarn\/\w+\/(?:_[\w-]+\/)?([^/]+)/.exec(path)?.[1];
}

function isExcusedFile(world, path) {
  const { effects } = world.network;
  const facts = factsOf(world, nameIn(world, path));
  const madeAt = world.hdfs.status(path).modifiedAt;
  // An application that was left running goes on writing into its folder.
  const host = world.yarn.history.find(({ id }) => path.includes(`/hosts/${id}/`));
  const lastEffect = effects.findLast(
    ({ name, late, args: [uri] }) =>
      uri === path ||
      (name === 'hdfs.remove' && path.startsWith(`${uri}/`)) ||
      (late && name === 'hdfs.makeFolder' && uri.startsWith(`${path}/`)),
  );
  return (
    isExcused('Files of lost state', facts, { path, madeAt }) ||
    isExcused('Dropped state on a former cluster', facts, { path }) ||
    isExcused('An unfinished adoption', facts, { isClaim: path.startsWith(CLAIMS) }) ||
    isExcused('A late write', facts, { lastEffect }) ||
    isFromBeforeTheJournal(world, facts, path) ||
    isExcused('A deletion without a finalizer', facts, host?.report.startedTime ?? madeAt)
  );
}

function isExcusedJar(world, manager, { at }) {
  const upload = world.network.effects.find(
    (each) => each.name === 'flink.uploadJar' && each.server === manager && each.at === at,
  );
  return world.promises.specs.names.some((name) => {
    const facts = factsOf(world, name);
    return (
      (upload &&
        ["A former leader's upload", 'A jar in a silent session'].some((limit) => isExcused(limit, facts, upload))) ||
      isExcused('A deletion without a finalizer', facts, at)
    );
  });
}

/** What is left, other than state and its journal, once every resource has been deleted. */
export function leftovers(world) {
  const { yarn, hdfs, kubernetes } = world;
  const foreign = yarn.live.filter(({ isForeign }) => isForeign).flatMap(({ master }) => master?.process ?? []);
  const isAbandoned = (name, since) => isExcused('A deletion without a finalizer', factsOf(world, name), since);
  const files = ROOTS.flatMap((folder) => hdfs.leaves(folder));
  const inUse = snapshotsIn(files).flatMap((path) => world.snapshots.sharedFilesOf(path));
  const litter = files
    .filter((path) => !inUse.includes(path) && !STATE.test(path))
    .filter((path) => path.includes('/work') || !hdfs.status(path).isFolder);
  return [
    ...yarn.live
      .filter((app) => !app.isForeign && !isAbandoned(ownerOf(app), app.report.startedTime))
      .map(({ id }) => id),
    ...foreign.flatMap((manager) =>
      [...manager.uploads].filter(([, jar]) => !isExcusedJar(world, manager, jar)).map(([id]) => id),
    ),
    ...foreign
      .flatMap(({ liveJobs }) => liveJobs)
      .filter(({ isForeign, program, since }) => !isForeign && !isAbandoned(program.name, since))
      .map(({ id }) => id),
    ...kubernetes.list('configmaps').map(({ metadata }) => metadata.name),
    ...[...hdfs.leaves(CLAIMS), ...litter].filter((path) => !isExcusedFile(world, path)),
  ];
}
