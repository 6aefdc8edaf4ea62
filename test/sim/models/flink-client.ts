import { textOf } from './hdfs.ts';

const VERBS = [
  'configuration',
  'version',
  'memory',
  'overview',
  'jobs',
  'time',
  'isBatch',
  'result',
  'failures',
  'mayHang',
  'blockedTask',
  'foreignThreads',
  'checkpoints',
  'checkpointSettings',
  'triggerCheckpoint',
  'isCheckpointing',
  'checkpointFailure',
  'triggerSavepoint',
  'stop',
  'savepoint',
  'cancel',
  'shutDown',
  'mainFailure',
  'jars',
  'uploadJar',
  'deleteJar',
  'plan',
  'warmUp',
  'isWarming',
  'run',
  'vertices',
  'requirements',
  'require',
  'counters',
  'flow',
  'activity',
  'offsets',
  'commits',
];

export function flinkClientFor(sender, address) {
  const { network, yarn } = sender.world;
  const client = network.client(sender, VERBS, () => yarn.machine(address).at(Number(address.split(':')[1])));
  return { ...client, uploadJar: async (name, content) => client.uploadJar(name, await textOf(content)) };
}
