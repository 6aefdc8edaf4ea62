import { FENCE } from '../../../src/hadoop/submission.ts';
import { hasEnded } from '../../../src/hadoop/yarn.ts';
import { SECOND } from '../../../src/runtime/clock.ts';
import { Refused } from '../../../src/runtime/problem.ts';
import { FAR, isReadableOn } from './hdfs.ts';
import { startJobManager } from './job-manager-start.ts';
import { LATEST, Server } from './network.ts';
import { NodeModel } from './node.ts';
import { FarResourceManager, loadingResourceManager, READS, VERBS } from './resource-managers.ts';

const MAXIMUM = { memoryMb: 8192, vcores: 8 };
const LOST = 'exitCode: -100\nContainer released on a *lost* node';
const PRE_EMPTION = 3 * SECOND;
const charge = (mb) => Math.ceil(mb / 128) * 128;

/** The ResourceManager. An application's `report` is what YARN says; its `containers` are what really runs. */
export class YarnModel extends Server {
  /** `small` holds one JobManager and one TaskManager, but not two of each. */
  capacity = { default: 65_536, small: 5120 };
  /** Every application that ever was, forgotten ones too. */
  history = [];
  logs = new Map();
  /** When each application's id was given out, and how long its launch token lasts. */
  issuedAt = new Map();
  tokenLives = new Map();
  /** How long the next kill takes to show in the report, and how long its containers outlive that. */
  nextKill = {};
  /** What a gateway blanks in the replies: `nodes`, and perhaps `containers` too. */
  hides = [];
  /** What others hold of the queue `default`. YARN takes it back a few seconds after it is asked for. */
  lentMb = 0;
  /** How long it waits for a silent node. */
  expiryMs = 8 * SECOND;
  #known = new Map();
  #issued = 0;
  #vagueUntil = 0;
  #loadsUntil = 0;

  constructor(world, hosts = ['node1', 'node2', 'node3']) {
    super(world, 'yarn');
    this.epoch = world.clock.now() - 3600 * SECOND;
    this.machines = hosts.map((host) => new NodeModel(world, host));
    this.far = new FarResourceManager(this);
  }

  clientFor(sender, cluster) {
    const { network, clock, yarn } = this.world;
    const at = (address) =>
      network.client(sender, ['node', 'diagnostics', 'log'], () => this.machine(address) ?? yarn.machine(address));
    const active = cluster === FAR ? this.far : this;
    const server = () => (clock.now() < this.#loadsUntil ? loadingResourceManager(this.world) : active);
    return {
      ...network.client(sender, [...VERBS, ...READS], server),
      node: (address) => at(address).node(),
      diagnostics: (container) => at(container.node).diagnostics(container),
      log: (container, file) => at(container.node).log(container, file),
    };
  }

  machine(address) {
    return this.machines.find(({ host }) => address.startsWith(`${host}:`));
  }

  get live() {
    return [...this.#known.values()].filter(({ report }) => !hasEnded(report));
  }

  knows(app) {
    return this.#known.get(app.id) === app && this.world.clock.now() >= this.#loadsUntil;
  }

  freeMb(queue) {
    const held = this.live.filter((app) => app.queue === queue).flatMap(({ containers }) => [...containers]);
    return held.reduce((free, { mb }) => free - mb, this.capacity[queue] - (queue === 'default' ? this.lentMb : 0));
  }

  info() {
    return { hadoopVersion: '3.5.0', epoch: this.epoch, recovers: false };
  }

  size() {
    const resources = { memoryMb: 131_072, vcores: 96 };
    return { nodes: this.nodes().length, total: resources, available: resources };
  }

  queue(name) {
    const leaf = name.replace(/^root\./, '');
    if (!(leaf in this.capacity)) return undefined;
    const freeMb = Math.max(this.freeMb(leaf), 0);
    const underCap = leaf === 'default' ? undefined : { memoryMb: freeMb, vcores: Infinity };
    return { path: `root.${leaf}`, acceptsApplications: true, freeMb, underCap };
  }

  createsQueues() {
    return false;
  }

  newApplication() {
    const id = `application_${this.epoch}_${String(++this.#issued).padStart(4, '0')}`;
    this.issuedAt.set(id, this.world.clock.now());
    void this.world.kerberos?.tokens.life().then((life) => this.tokenLives.set(id, life));
    return { id, maximum: MAXIMUM };
  }

  submit(submission, cluster) {
    const { id, name, type, queue, tags, resources } = submission;
    if (resources.memoryMb > MAXIMUM.memoryMb) throw new Refused('YarnRefused', 'Invalid resource request');
    if (this.#known.has(id)) return;
    const report = { id, name, type, tags, user: 'flink', queue: `root.${queue}`, startedTime: this.world.clock.now() };
    Object.assign(report, { state: 'ACCEPTED', finalStatus: 'UNDEFINED', diagnostics: '' });
    const app = { id, cluster, queue, submission, report, containers: new Set(), attempts: 0, numbered: 0 };
    this.#known.set(id, app);
    this.history.push(app);
    if (queue in this.capacity) this.schedule();
    else this.end(app, 'FAILED', 'FAILED', `Application ${id} submitted to unknown queue: ${queue}`);
  }

  fence(id, cluster) {
    this.submit({ id, name: FENCE, type: FENCE, queue: 'none', tags: [], resources: {} }, cluster);
  }

  kill(id, diagnostics) {
    const app = this.#known.get(id);
    if (!app || hasEnded(app.report) || app.isBeingKilled) return;
    const { takes = 30, lingers } = this.nextKill;
    this.nextKill = {};
    Object.assign(app, { isBeingKilled: true, lingers });
    if (lingers) this.world.trace.count('containers outlive their kill');
    this.world.clock.after(takes, () => this.end(app, 'KILLED', 'KILLED', diagnostics));
  }

  application(id, cluster) {
    const app = this.#known.get(id);
    if (!app || app.cluster !== cluster) return undefined;
    const report = { ...app.report, allocatedMb: this.#held(app).reduce((sum, { mb }) => sum + mb, 0) };
    report.elapsedMs = (report.finishedTime ?? this.world.clock.now()) - report.startedTime;
    if (this.hides.includes('nodes')) report.masterContainer = undefined;
    const isVague = report.state === 'RUNNING' && this.world.clock.now() < this.#vagueUntil;
    return isVague ? { ...report, state: 'ACCEPTED', masterAddress: undefined } : report;
  }

  liveApplications(type, cluster) {
    return this.live
      .filter(({ report }) => report.type === type)
      .flatMap(({ id }) => this.application(id, cluster) ?? []);
  }

  containers(id) {
    const app = this.#known.get(id);
    return app && !this.hides.includes('containers')
      ? this.#held(app).map((container) => ({ id: container.id, node: container.node.address }))
      : [];
  }

  nodes(cluster) {
    return this.machines
      .filter((node) => node.isActive && node.cluster === cluster && !this.hides.includes('nodes'))
      .map(({ address }) => address);
  }

  drainingNodes(cluster) {
    return this.nodes(cluster).filter((address) => this.machine(address).isDraining);
  }

  /** The node gets no further container. Those that are left after this time are killed, and it is in service again. */
  decommission(node, time) {
    node.isDraining = true;
    this.world.clock.after(time, () => {
      if (!node.isDraining) return;
      for (const container of node.containers) this.exit(container, 'exitCode: -100');
      node.isDraining = false;
      this.schedule();
    });
  }

  #held(app) {
    return hasEnded(app.report) ? [] : [...app.containers];
  }

  /** Gives containers to whoever waits for one, oldest application first. */
  schedule() {
    this.world.clock.after(20, () => {
      for (const app of this.live) {
        if (app.master) app.master.process?.takeContainers();
        else this.#startMaster(app);
      }
    });
  }

  allocate(app, memoryMb) {
    const isOpen = (each) => each.isActive && each.reaches('yarn') && !each.isDraining && each.cluster === app.cluster;
    const node = this.world.random.pick(this.machines.filter(isOpen));
    if (this.lentMb > 0 && app.queue === 'default') this.world.clock.after(PRE_EMPTION, () => this.#takeBack());
    if (!node || hasEnded(app.report) || charge(memoryMb) > this.freeMb(app.queue)) return undefined;
    const id = `${app.id.replace('application', 'container')}_01_${String(++app.numbered).padStart(6, '0')}`;
    const container = { id, app, node, mb: charge(memoryMb), since: this.world.clock.now(), isAlive: true };
    node.containers.add(container);
    app.containers.add(container);
    return container;
  }

  /** Other queues take all that `default` has free. */
  fill() {
    this.lentMb += Math.max(this.freeMb('default'), 0);
  }

  #takeBack() {
    if (this.lentMb === 0) return;
    this.lentMb = 0;
    this.schedule();
  }

  /** A new machine, whose NodeManager has just started. */
  addNode() {
    const node = new NodeModel(this.world, `node${this.machines.length + 1}`);
    this.machines.push(Object.assign(node, { startedAt: this.world.clock.now() }));
    return node;
  }

  addFarNodes() {
    for (const host of ['remote1', 'remote2'])
      this.machines.push(Object.assign(new NodeModel(this.world, host), { cluster: FAR }));
  }

  #startMaster(app) {
    const { hdfs, clock, random } = this.world;
    const master = this.allocate(app, app.submission.resources.memoryMb);
    if (!master) return;
    app.master = master;
    app.attempts += 1;
    app.report.masterContainer = { id: master.id, node: master.node.address };
    clock.after(random.between(50, 300), () => {
      if (!master.isAlive) return;
      const changed = Object.values(app.submission.localResources).find(({ uri, size, timestamp }) => {
        const status = hdfs.status(uri);
        return !isReadableOn(app.cluster, uri) || status?.size !== size || status.modifiedAt !== timestamp;
      });
      if (changed) this.exit(master, `exitCode: -1000\nResource ${changed.uri} changed on src filesystem`);
      else startJobManager(this.world, master);
    });
  }

  register(app, masterAddress) {
    if (hasEnded(app.report)) return;
    Object.assign(app.report, { state: 'RUNNING', masterAddress });
    app.upAt ??= this.world.clock.now();
  }

  end(app, state, finalStatus, diagnostics = '') {
    if (hasEnded(app.report)) return;
    Object.assign(app.report, { state, finalStatus, diagnostics, masterAddress: undefined });
    app.wasCutShort = state === 'FAILED' || (state === 'KILLED' && !app.isEndedByOperator);
    app.endedAt = app.report.finishedTime = this.world.clock.now();
    this.world.trace.note('yarn', `${app.id} is ${state}/${finalStatus} ${diagnostics.replaceAll('\n', ' ')}`);
    for (const container of app.containers) this.release(container, app.lingers);
    this.schedule();
  }

  /** YARN stops counting a container at once. Its process ends later, and only if the node hears of it. */
  release(container, lingers = this.world.random.between(20, 300)) {
    container.app.containers.delete(container);
    const stop = () => {
      if (container.isAlive && !container.node.reaches('yarn')) this.world.clock.after(SECOND, stop);
      else this.exit(container);
    };
    this.world.clock.after(lingers, stop);
  }

  /** The process in a container ends. */
  exit(container, why = 'exitCode: 137') {
    if (this.#die(container)) this.#lose(container, why);
  }

  #die(container) {
    if (!container.isAlive) return false;
    container.isAlive = false;
    container.node.containers.delete(container);
    container.process?.die();
    return true;
  }

  /** The same, but YARN hears of it only when the node is in touch again. */
  halt(container, why) {
    const { node } = container;
    if (node.reaches('yarn')) this.exit(container, why);
    else if (this.#die(container)) (node.unreported ??= new Map()).set(container, why);
  }

  #hearFrom(node, why) {
    for (const [container, own] of node.unreported ?? [])
      if (container.app.containers.has(container)) this.#lose(container, why ?? own);
    node.unreported = undefined;
    this.schedule();
  }

  /** For this long, the node does not reach these: `hdfs`, `yarn` or `operator`. */
  partition(node, others, time) {
    const added = others.filter((other) => !node.lacks.has(other));
    for (const other of added) node.lacks.add(other);
    this.world.clock.after(time, () => {
      if (node.isDead) return;
      for (const other of added) node.lacks.delete(other);
      if (node.reaches('yarn')) this.#hearFrom(node);
    });
  }

  /** The machine loses power, and never returns. */
  powerOff(node) {
    node.isDead = true;
    node.lacks = new Set(['hdfs', 'yarn', 'operator']);
    this.cutOff(node, Number.POSITIVE_INFINITY);
    for (const container of node.containers) this.halt(container);
  }

  #lose(container, why) {
    const { app } = container;
    container.diagnostics = why;
    app.containers.delete(container);
    this.schedule();
    const isUnheard = container.isAlive && app.master?.node.isCutOff;
    if (container !== app.master) return isUnheard || app.master?.process?.loseTaskManager(container);
    if (hasEnded(app.report)) return undefined;
    app.hasCrashed = true;
    const diagnostics = `Application ${app.id} failed due to AM Container exited with ${why}`;
    if (app.attempts >= app.submission.attempts.max) return this.end(app, 'FAILED', 'FAILED', diagnostics);
    app.master = undefined;
    Object.assign(app.report, { state: 'ACCEPTED', masterAddress: undefined });
    for (const other of app.containers) this.release(other);
    return undefined;
  }

  cutOff(node, time) {
    const { clock } = this.world;
    if (node.isCutOff) return;
    node.isCutOff = true;
    for (const { master } of this.history) master?.process?.partitioned(node);
    const cancel = clock.after(this.expiryMs, () => {
      node.isActive = false;
      for (const container of node.containers) {
        this.release(container);
        this.#lose(container, LOST);
      }
      this.#hearFrom(node, LOST);
    });
    if (!Number.isFinite(time)) return;
    clock.after(time, () => {
      if (node.isDead) return;
      cancel();
      Object.assign(node, { isCutOff: false, isActive: true });
      if (node.reaches('yarn')) this.#hearFrom(node);
      this.schedule();
    });
  }

  /** A restart without recovery. Each node kills its containers when it next gets in touch. */
  restart() {
    const { clock, random } = this.world;
    for (const node of this.machines) {
      const delay = random.between(100, 10 * SECOND);
      node.isActive = false;
      for (const container of node.containers) this.release(container, delay);
      clock.after(delay, () => {
        node.isActive = !node.isCutOff;
        this.schedule();
      });
    }
    for (const { report } of this.live) report.state = 'FAILED';
    this.#known.clear();
    Object.assign(this, { epoch: clock.now(), restarts: this.restarts + 1 });
    this.#issued = 0;
  }

  /** A restart with recovery: everything runs on, but it takes this long to load its state. */
  reload(time) {
    this.restarts += 1;
    this.#loadsUntil = this.world.clock.now() + time;
  }

  /** After a failover, running applications are ACCEPTED and have no address for a while. */
  failOver(time) {
    this.restarts += 1;
    this.#vagueUntil = this.world.clock.now() + time;
  }

  /** YARN keeps an ended application for longer than a request can be late. Otherwise no id could be used up. */
  forgetEnded() {
    for (const { id, endedAt } of this.#known.values()) {
      if (this.world.clock.now() - endedAt > LATEST) this.#known.delete(id);
    }
  }
}
