import { Server } from './network.ts';

/** A machine: its NodeManager, and the processes in its containers. */
export class NodeModel extends Server {
  /** Those whose process is alive. */
  containers = new Set();
  /** JobManagers by port. The lowest free port is taken, so ports are soon reused. */
  ports = new Map();
  startedAt = 0;
  /** It reaches neither YARN, the operator nor other nodes, but still HDFS and the jobs' sinks. */
  isCutOff = false;
  /** What else it cannot reach: `hdfs`, `yarn` or `operator`. */
  lacks = new Set();
  /** How long a second of its clock takes. */
  clockRate = 1;
  /** The ResourceManager counts on it. */
  isActive = true;

  /** When its last decommissioning ended or was called off. */
  drainedUntil;
  #isDraining = false;

  constructor(world, host) {
    super(world, 'node');
    this.host = host;
    this.address = `${host}:8042`;
  }

  get isDraining() {
    return this.#isDraining;
  }

  set isDraining(isDraining) {
    if (isDraining) for (const { app } of this.containers) (app.drainedFrom ??= new Set()).add(this);
    else if (this.#isDraining) this.drainedUntil = this.world.clock.now();
    this.#isDraining = isDraining;
  }

  get isSilent() {
    return !this.reaches('operator') || super.isSilent;
  }

  reaches(other) {
    return !this.lacks.has(other) && (other === 'hdfs' || !this.isCutOff);
  }

  listen(jobManager) {
    let port = 8081;
    while (this.ports.get(port)?.isListening) port += 1;
    this.ports.set(port, jobManager);
    return `${this.host}:${port}`;
  }

  /** Whoever answers on a port. */
  at(port) {
    return this.ports.get(port) ?? { service: 'flink', isSilent: !this.reaches('operator'), isListening: false };
  }

  node() {
    const known = [...this.containers].filter(({ since }) => since >= this.startedAt);
    return { uptimeMs: this.world.clock.now() - this.startedAt, containers: known.map(({ id }) => id) };
  }

  /** It has always forgotten already. */
  diagnostics() {}

  log({ id }, file) {
    return file === 'jobmanager.log' || file === 'taskmanager.err' ? this.world.yarn.logs.get(id) : undefined;
  }
}
