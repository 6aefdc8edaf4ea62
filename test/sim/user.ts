import { FAR } from './models/hdfs.ts';
import { JAR } from './models/program.ts';

export const NAMESPACE = 'team';
export const STATE_DIR = `hdfs://ns/user/flink/flink-yarn/${NAMESPACE}`;
export const JARS = { good: 'hdfs:///jobs/1.jar', other: 'hdfs:///jobs/2.jar', corrupt: 'hdfs:///jobs/corrupt.jar' };
export const FOLDER = 'hdfs:///jobs/deps';
export const SAVEPOINT = 'hdfs://ns/savepoints/by-hand';

export const INCREMENTAL = { 'state.backend.type': 'rocksdb', 'execution.checkpointing.incremental': 'true' };
export const LAKE = 's3://lake/team';
export const ON_LAKE = { 'execution.checkpointing.dir': `${LAKE}/checkpoints` };

/** Short, so that waiting them out takes few passes. */
export const TIMEOUTS = { 'heartbeat.timeout': '5s', 'task.cancellation.timeout': '5s' };

/** For a job or a YarnCluster. The hosts of older releases have none either. */
export const WITHOUT_LEASE = { recovery: { takeoverAfter: 'never' } };

const CLUSTER = {
  ownerId: 'simulation',
  distributions: [
    { name: '1.20', path: 'hdfs:///flink/1.20.3' },
    { name: '2.3', path: 'hdfs:///flink/2.3.0' },
  ],
  flinkConfiguration: { ...TIMEOUTS, 'execution.checkpointing.interval': '10s' },
  tenants: [{ namespaces: [NAMESPACE], user: 'flink', objectStores: [{ prefix: LAKE }] }],
};

const isMap = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** A merge patch: null removes a field. */
export function patched(old, patch) {
  if (!isMap(patch)) return patch;
  const merged = Object.entries({ ...old, ...patch }).filter(([, value]) => value !== null);
  return Object.fromEntries(merged.map(([key, value]) => [key, key in patch ? patched(old?.[key], value) : value]));
}

const isNamespaced = (plural) => plural !== 'yarnclusters' && plural !== 'flinkrollouts';
const keyFor = (plural, name) => (!isNamespaced(plural) ? name : `${NAMESPACE}/${name}`);

/** Whoever keeps the manifests in Git and applies them. */
export class User {
  /** By plural and name, as last applied. */
  manifests = new Map();
  /** The last one that a random edit has used. */
  nonce = 0;
  #labels = 0;
  /** The uids of the resources that were applied again after etcd was lost. */
  #reapplied = new Set();

  constructor(world) {
    this.world = world;
    this.#upload((uri) => uri);
    world.snapshots.writeSavepoint(SAVEPOINT, 'count');
    this.cluster();
  }

  #upload(placed) {
    const { hdfs } = this.world;
    hdfs.create(placed(JARS.good), `${JAR} 1`);
    hdfs.create(placed(JARS.other), `${JAR} 2`);
    for (const path of ['a.jar', 'conf/b.xml']) hdfs.create(placed(`${FOLDER}/${path}`), path);
    hdfs.create(placed(JARS.corrupt), '<html>');
  }

  /** Sets the second cluster up, with the same distributions and files, unless that is done. */
  farCluster() {
    if (this.manifests.has(`yarnclusters/${FAR}`)) return;
    this.world.yarn.addFarNodes();
    this.world.snapshots.parts ||= 2;
    for (const version of ['1.20.3', '2.3.0']) this.world.publish(version, `hdfs://${FAR}`);
    this.#upload((uri) => uri.replace('hdfs://', `hdfs://${FAR}`));
    this.cluster({}, FAR);
  }

  /** Points the distribution "1.20" at another folder. */
  patchFlink(path) {
    this.cluster({ distributions: CLUSTER.distributions.with(0, { name: '1.20', path }) });
  }

  rollout(name, patch = {}) {
    return this.#apply('flinkrollouts', name, patch);
  }

  get(plural, name) {
    return this.world.kubernetes.get(plural, keyFor(plural, name));
  }

  #apply(plural, name, patch, base = {}) {
    const spec = patched(this.manifests.get(`${plural}/${name}`)?.spec ?? base, patch);
    const metadata = { name, ...(isNamespaced(plural) && { namespace: NAMESPACE }) };
    this.manifests.set(`${plural}/${name}`, { plural, metadata, spec });
    this.world.trace.note('user', `${this.get(plural, name) ? 'edits' : 'creates'} ${name}: ${JSON.stringify(patch)}`);
    return this.world.kubernetes.apply(plural, { metadata, spec });
  }

  cluster(patch = {}, name = 'default') {
    return this.#apply('yarnclusters', name, patch, CLUSTER);
  }

  session(name, patch = {}) {
    return this.#apply('flinksessions', name, patch);
  }

  /** Creates or edits a FlinkJob. With `options`, even none, it gets a new program under a new label. */
  job(name, patch = {}, options) {
    const isNew = !this.manifests.has(`flinkjobs/${name}`);
    const changesStart = ['upgradeMode', 'savepointRedeployNonce'].some((field) => field in (patch.job ?? {}));
    const program = options ?? (isNew || changesStart ? [] : undefined);
    const fields =
      program && this.programWith(['--name', name, '--label', String(++this.#labels), ...program], name, patch);
    const base = { job: { jarURI: JARS.good } };
    return this.#apply('flinkjobs', name, fields ? { ...patch, job: { ...patch.job, ...fields } } : patch, base);
  }

  /** The fields of `spec.job` that give a program these arguments. */
  programWith(args, _name, _patch) {
    return { args };
  }

  /** Applies a whole manifest of a FlinkJob again, as `git revert` does. */
  revert(name, spec) {
    this.forget('flinkjobs', name);
    return this.#apply('flinkjobs', name, spec);
  }

  manifestOf(name) {
    return this.manifests.get(`flinkjobs/${name}`)?.spec;
  }

  secret(name, password) {
    const data = { password: Buffer.from(password).toString('base64') };
    this.world.trace.note('user', `writes Secret ${name}`);
    this.world.kubernetes.apply('secrets', { metadata: { namespace: NAMESPACE, name }, data });
  }

  /** Creates or edits a FlinkBlueGreenJob. `patch` is for its template's spec, and `options` are as for a job. */
  blueGreen(name, patch = {}, options, cutover = {}) {
    const program = options ?? (this.manifests.has(`flinkbluegreenjobs/${name}`) ? undefined : []);
    const args = program && { args: ['--pair', name, '--label', String(++this.#labels), ...program] };
    const template = { spec: { ...patch, job: { ...patch.job, ...args } } };
    const base = { template: { spec: { job: { jarURI: JARS.good } } } };
    return this.#apply('flinkbluegreenjobs', name, { template, cutover }, base);
  }

  /** Puts other bytes, which begin as the first did, at a jar's URI. */
  overwrite(uri) {
    const { hdfs, trace } = this.world;
    const text = `${hdfs.readText(uri)}+`;
    trace.note('user', `overwrites ${uri}`);
    hdfs.erase(uri);
    hdfs.create(uri, text);
    return text;
  }

  annotate(plural, name, annotations) {
    const resource = this.get(plural, name);
    this.world.trace.note('user', `annotates ${name}: ${JSON.stringify(annotations)}`);
    this.world.kubernetes.save(plural, patched(resource, { metadata: { annotations } }));
  }

  delete(plural, name) {
    this.world.trace.note('user', `deletes ${name}`);
    const { uid, finalizers } = this.get(plural, name)?.metadata ?? {};
    if (this.#reapplied.has(uid) && !finalizers) this.world.noteBlow('unguarded deletion', { name });
    this.world.kubernetes.delete(plural, keyFor(plural, name));
  }

  /** The next edit starts from a blank manifest. */
  forget(plural, name) {
    this.manifests.delete(`${plural}/${name}`);
  }

  /** Loses etcd, and the operator with it. Then applies the same manifests, which creates anew what was going. */
  rebuildKubernetes() {
    const { kubernetes, trace } = this.world;
    const resources = [...this.manifests.values()].map((each) => [each, this.get(each.plural, each.metadata.name)]);
    trace.note('fault', 'etcd is wiped');
    this.world.stopOperators();
    const secrets = kubernetes.list('secrets');
    for (const plural of ['flinkjobs', 'flinksessions', 'flinkbluegreenjobs'])
      for (const { metadata } of kubernetes.list(plural)) this.world.noteBlow('etcd', { name: metadata.name });
    kubernetes.wipe();
    for (const secret of secrets) kubernetes.apply('secrets', secret);
    for (const [{ plural, metadata, spec }, old] of resources)
      if (old) this.#reapplied.add(kubernetes.apply(plural, { metadata, spec }).metadata.uid);
    this.world.ensureOperator();
  }
}
