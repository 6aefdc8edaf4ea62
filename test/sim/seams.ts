import { cachedTenants } from '../../src/controllers/tenants.ts';
import { flinkClientFor } from './models/flink-client.ts';
import { FAR, FAR_HADOOP, HADOOP } from './models/hdfs.ts';
import { spool } from './models/program.ts';

/** The controllers' Context but for its log, with a model behind every seam. It works while `sender` is alive. */
export function seamsFor(sender) {
  const { world } = sender;
  const clock = {
    now: () => world.clock.now() + world.skew,
    after: (delay, callback) => world.clock.after(delay, () => sender.alive && callback()),
  };
  const stores = world.kubernetes.storesFor(sender);
  const clients = {};
  const connect = async ({ spec, metadata: { name } }, tenant) => ({
    hadoop: { ...(name === FAR ? FAR_HADOOP : HADOOP), ...spec.endpoints, ...world.hadoopSettings },
    yarn: world.resourceManagerAt(spec.endpoints?.resourceManagers).clientFor(sender, name),
    hdfs: world.hdfs.clientFor(sender, name),
    objects: world.hdfs.objectsFor(sender, tenant),
    flink: (address) => (clients[address] ??= flinkClientFor(sender, address)),
    download: async () => undefined,
    kerberos: world.kerberos,
  });
  const tenants = cachedTenants({ ...stores, clock, connect });
  return { ...stores, clock, tenants, spool, ids: () => world.random.hex(32) };
}
