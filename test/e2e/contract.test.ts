import { KubeConfig } from '@kubernetes/client-node';
import { connector } from '../../src/operator/connect.ts';
import { cachedTenants } from '../../src/controllers/tenants.ts';
import { diskSpool as spool } from '../../src/flink/spool.ts';
import { ApiServer } from '../../src/kube/api-server.ts';
import { openStores } from '../../src/kube/stores.ts';
import { systemClock as clock } from '../../src/runtime/clock.ts';
import { randomIds as ids } from '../../src/runtime/ids.ts';
import { contract } from '../sim/contract.ts';
import { eventually, useSuite } from '../support/index.ts';
import { recordedLog } from '../unit/recorded-log.ts';

describe("the simulation's contract, on real services", () => {
  const suite = useSuite({ operator: false });
  let opened;
  let subject;

  before(async () => {
    const { namespace } = suite;
    const config = new KubeConfig();
    config.loadFromFile(suite.sandbox.kubernetes.kubeconfig);
    opened = openStores({ api: new ApiServer(() => config, clock), clock, log: recordedLog() }, [namespace]);
    await opened.synced;
    const { stores } = opened;
    const clients = await cachedTenants({ ...stores, clock, connect: connector(stores.core) }).get(
      suite.cluster,
      namespace,
    );
    subject = {
      clients,
      spool,
      ids,
      eventually,
      namespace,
      jobs: stores.jobs,
      folder: `${clients.stateDir}/${namespace}`,
      jar: 'hdfs:///jobs/counter.jar',
      applyJob: (name, spec) => suite.applyJob(name, spec),
      deleteJob: (name) => suite.delete('flinkjob', name, { wait: false }),
    };
  });
  after(async () => {
    await subject?.clients.hdfs.remove(subject.folder);
    await opened?.close();
  });

  contract(() => subject, it);
});
