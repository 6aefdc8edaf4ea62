/** What answers in place of the one active ResourceManager. */
import { Unreachable } from '../../../src/runtime/problem.ts';
import { FAR } from './hdfs.ts';
import { Server } from './network.ts';

export const VERBS = ['info', 'size', 'queue', 'createsQueues', 'newApplication', 'submit', 'fence', 'kill'];
export const READS = ['application', 'liveApplications', 'containers', 'nodes', 'drainingNodes'];

/** Its web server is up before its state is loaded, and knows no application. */
export function loadingResourceManager(world) {
  const notActive = () => {
    throw new Unreachable('YarnUnreachable', 'The ResourceManager is not active yet.');
  };
  const reads = {
    application() {},
    liveApplications: () => [],
    containers: () => [],
    nodes: () => [],
    drainingNodes: () => [],
  };
  const verbs = Object.fromEntries(VERBS.map((verb) => [verb, notActive]));
  return Object.assign(new Server(world, 'yarn'), verbs, reads, { live: [] });
}

/** The second cluster's. It has its own nodes and applications, and can hang alone. Queues and restarts are shared. */
export class FarResourceManager extends Server {
  constructor(yarn) {
    super(yarn.world, 'yarn');
    this.yarn = yarn;
    const takesCluster = ['submit', 'fence', 'application', 'liveApplications', 'nodes', 'drainingNodes'];
    for (const verb of [...VERBS, ...READS])
      this[verb] = (...args) => yarn[verb](...args, ...(takesCluster.includes(verb) ? [FAR] : []));
    Object.defineProperty(this, 'restarts', { get: () => yarn.restarts });
  }

  get live() {
    return this.yarn.live;
  }
}
