import { cachedTenants } from '../../src/controllers/tenants.ts';
import { flinkClientFor } from './models/flink-client.ts';
import { HADOOP } from './models/hdfs.ts';
import { spool } from './models/program.ts';

/** The controllers' Context but for its log, with a model behind every seam. It works while `sender` is alive. */
export function seamsFor(sender) {
  const { world } = sender;
  const clock = {
    now: () => world.clock.now(),
    after: (delay, callback) => world.clock.after(delay, () => sender.alive && callback()),
  };
  const stores = world.kubernetes.storesFor(sender);
  const clients = {};
  const connect = async ({ spec }) => ({
    hadoop: { ...HADOOP, ...spec.endpoints },
    yarn: world.resourceManagerAt(spec.endpoints?.resourceManagers).clientFor(sender),
    hdfs: world.hdfs.clientFor(sender),
    flink: (address) => (clients[address] ??= flinkClientFor(sender, address)),
    download: async () => undefined,
    kerberos: world.kerberos,
  });
  const tenants = cachedTenants({ ...stores, clock, connect });
  return { ...stores, clock, tenants, spool, ids: () => world.random.hex(32) };
}
