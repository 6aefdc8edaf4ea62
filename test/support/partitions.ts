/** What can happen to the machines of a sandbox of several nodes. Each fault gives a way to end it. */
import { restartDaemon } from '../../sandbox/daemons.ts';
import { NODE_MANAGER_WEB_PORT } from '../../sandbox/hadoop.ts';
import { drop, powerOff, processesOn } from '../../sandbox/network.ts';
import { signal } from '../../sandbox/processes.ts';

const REST_PORTS = '8081-8099';
const RESOURCE_MANAGER_PORTS = { address: 8032, 'scheduler.address': 8030, 'resource-tracker.address': 8031 };

/** Three small nodes, which YARN gives up after 15 s. */
export const threeNodes = (name) => ({
  name,
  nodes: 3,
  flinkVersions: ['1.20.3'],
  adjustHadoop(sites) {
    const yarn = sites['yarn-site'];
    const host = yarn['yarn.resourcemanager.hostname'];
    const addresses = Object.entries(RESOURCE_MANAGER_PORTS).map(([key, port]) => [
      `yarn.resourcemanager.${key}`,
      `${host}:${port}`,
    ]);
    const small = {
      'yarn.nodemanager.resource.memory-mb': 2304,
      'yarn.nm.liveness-monitor.expiry-interval-ms': 15_000,
      'yarn.am.liveness-monitor.expiry-interval-ms': 30_000,
      'yarn.scheduler.maximum-allocation-mb': 2304,
    };
    // Each heartbeat gets one container, which spreads them over the nodes.
    const spread = { 'yarn.scheduler.capacity.per-node-heartbeat.multiple-assignments-enabled': false };
    return {
      ...sites,
      'yarn-site': { ...yarn, ...Object.fromEntries(addresses), ...small },
      'capacity-scheduler': { ...sites['capacity-scheduler'], ...spread },
    };
  },
});

export const IMPATIENT_FLINK = {
  'rest.bind-port': REST_PORTS,
  'heartbeat.interval': '1s',
  'heartbeat.timeout': '10s',
  'task.cancellation.timeout': '3s',
  'taskmanager.registration.timeout': '30s',
  'pekko.ask.timeout': '15s',
};

const toPorts = (ports) => [`tcp dport { ${ports} }`, `tcp sport { ${ports} }`];
const toMachines = (machines) =>
  ['saddr', 'daddr'].map((side) => `ip ${side} { ${machines.map(({ address }) => address)} }`);
const othersThan = ({ hadoop }, node) => hadoop.network.workers.filter((other) => other !== node);

function signalAll(sandbox, node, name) {
  for (const pid of processesOn(sandbox, node)) signal(pid, name);
}

/** The job's sink is a local file, which a node always reaches. */
export const FAULTS = {
  'cut from the ResourceManager': (_sandbox, node) => drop(node, toPorts(Object.values(RESOURCE_MANAGER_PORTS))),
  'cut from the operator': (_sandbox, node) => drop(node, toPorts([NODE_MANAGER_WEB_PORT, REST_PORTS])),
  'cut from the other nodes': (sandbox, node) => drop(node, toMachines(othersThan(sandbox, node))),
  'cut from everything': (sandbox, node) =>
    drop(node, toMachines([sandbox.hadoop.network.master, ...othersThan(sandbox, node)])),
  async frozen(sandbox, node) {
    signalAll(sandbox, node, 'SIGSTOP');
    return async () => signalAll(sandbox, node, 'SIGCONT');
  },
  async 'killed and restarted'(sandbox, node) {
    const reconnect = await powerOff(sandbox, node);
    return async () => {
      await reconnect();
      await restartDaemon(sandbox, node.name);
    };
  },
};

/** These end only once the job works again without the node. Then the node is put back, for the next test. */
export const LASTING_FAULTS = {
  'without power': FAULTS['killed and restarted'],
  'cut from both masters': (sandbox, node) => drop(node, toMachines([sandbox.hadoop.network.master])),
};
