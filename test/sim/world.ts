import { APPLICATION_TYPE } from '../../src/ledger/host.ts';
import { VirtualClock } from './clock.ts';
import { HdfsModel } from './models/hdfs.ts';
import { KubernetesModel } from './models/kubernetes.ts';
import { Network } from './models/network.ts';
import { JAR } from './models/program.ts';
import { SnapshotsModel } from './models/snapshots.ts';
import { OtherYarnModel } from './models/other-yarn.ts';
import { YarnModel } from './models/yarn.ts';
import { ZooKeeperModel } from './models/zookeeper.ts';
import { Operator } from './operator.ts';
import { Promises } from './promises.ts';
import { Random } from './random.ts';
import { Trace } from './trace.ts';

export const readyOf = (resource) => resource?.status?.conditions?.find(({ type }) => type === 'Ready');
export const holds = (resource, type) =>
  resource?.status?.conditions?.some((each) => each.type === type && each.status === 'True') ?? false;

export const compilerOf = (version) => `/flink/${version}/lib/flink-table-runtime-${version}.jar`;

const describe = (status) => `${status?.phase} ${readyOf({ status })?.reason}: ${readyOf({ status })?.message}`;

/** The models, the operator's processes, and the promises that bind them. */
export class World {
  clock = new VirtualClock();
  trace = new Trace(this.clock);
  /** How savepoints go: how long one `takes`, its `fault`, and whether a stop that fails `restarts` the job. */
  savepoints = {};
  operators = [];
  /** How far the operator's clock is ahead of every other machine's. It is behind if this is negative. */
  skew = 0;
  /** How often the main() of each label has run, and how often it has killed a JVM. */
  mains = new Map();
  /** The snapshots that a main() was called to start from. */
  sentSnapshots = new Set();
  /** What a history has done that an excuse may rest on: its `kind`, its time `at`, and the `name` of the resource or the `node` that it hit. */
  blows = [];
  /** Whether new distributions have PyFlink. */
  hasPython = false;
  #isDown = false;

  constructor(seed) {
    this.random = new Random(seed);
    /** Chance for edits and faults. It is apart from the models', so that one more call by the operator leaves the story as it was. */
    this.story = new Random(~seed);
    this.promises = new Promises(this);
    this.network = new Network(this);
    this.kubernetes = new KubernetesModel(this);
    this.hdfs = new HdfsModel(this);
    this.snapshots = new SnapshotsModel(this);
    this.zooKeeper = new ZooKeeperModel(this);
    this.yarn = new YarnModel(this);
    this.otherYarn = new OtherYarnModel(this);
    for (const version of ['1.20.3', '2.3.0']) this.publish(version);
  }

  /** Puts a distribution on a file system, and gives its path there. */
  publish(version, root = '') {
    this.hdfs.create(`${root}/flink/${version}/lib/flink-dist-${version}.jar`, JAR, 0o644);
    this.hdfs.create(root + compilerOf(version), JAR, 0o644);
    if (this.hasPython) this.hdfs.create(`${root}/flink/${version}/opt/flink-python-${version}.jar`, JAR, 0o644);
    return `hdfs:///flink/${version}`;
  }

  noteBlow(kind, details) {
    this.blows.push({ kind, at: this.clock.now(), ...details });
  }

  startOperator() {
    this.operators.push(new Operator(this, `operator${this.operators.length + 1}`));
  }

  ensureOperator() {
    if (!this.#isDown && !this.operators.some(({ alive }) => alive)) this.startOperator();
  }

  stopOperators() {
    for (const operator of this.operators) operator.stop();
  }

  /** Lets this much time pass with no operator at all. */
  async downtime(time) {
    this.stopOperators();
    this.#isDown = true;
    await this.clock.advance(time);
    this.#isDown = false;
    this.ensureOperator();
  }

  resourceManagerAt(addresses) {
    return addresses?.includes(OtherYarnModel.ADDRESS) ? this.otherYarn : this.yarn;
  }

  get jobManagers() {
    return this.yarn.live.map(({ master }) => master?.process).filter((manager) => manager?.isListening);
  }

  statusWritten({ metadata, status: before }, status) {
    if (describe(before) !== describe(status)) this.trace.note('status', `${metadata.name}: ${describe(status)}`);
    this.trace.count(`reason ${readyOf({ status })?.reason}`);
    if (readyOf({ status })?.reason === 'InternalError') this.promises.break('No bug', describe(status));
  }

  /** A session as `yarn-session.sh` starts one, which the operator must leave alone. */
  launchForeignSession(settings = {}, version = '1.20.3') {
    const { id } = this.yarn.newApplication();
    const folder = `hdfs://ns/user/flink/.flink/${id}`;
    const all = { 'high-availability.cluster-id': id, 'taskmanager.memory.process.size': '1728m', ...settings };
    const lines = Object.entries(all).map((pair) => pair.map((text) => JSON.stringify(text)).join(': '));
    this.hdfs.create(`${folder}/config.yaml`, lines.join('\n'));
    const resource = (uri) => ({ uri, size: this.hdfs.status(uri).size, timestamp: this.hdfs.status(uri).modifiedAt });
    this.yarn.submit({
      id,
      name: 'Flink session cluster',
      type: APPLICATION_TYPE,
      queue: 'default',
      tags: [],
      resources: { memoryMb: 1600, vcores: 1 },
      attempts: { max: 1 },
      command: 'YarnSessionClusterEntrypoint',
      environment: { _FLINK_YARN_FILES: folder },
      localResources: {
        'config.yaml': resource(`${folder}/config.yaml`),
        [`lib/flink-dist-${version}.jar`]: resource(`/flink/${version}/lib/flink-dist-${version}.jar`),
      },
    });
    return Object.assign(this.yarn.history.at(-1), { isForeign: true });
  }
}
