/** Runs on a release and on today's code alike. */
import { START } from '../../sim/clock.ts';
import { JAR } from '../../sim/models/program.ts';
import { NAME } from '../../sim/stage.ts';
import { NAMESPACE } from '../../sim/user.ts';

const SOURCES = {
  configmaps: ['code', { settings: 'a=b', 'count.py': 'print()', 'count.sql': 'INSERT INTO b SELECT * FROM a;' }],
  secrets: ['keys', { password: btoa('hush') }],
};

/** UIDs, the names of folders and the times of files go into the digests. */
function removeChance({ random, hdfs }) {
  let uids = 0;
  random.hex = (digits) => String(digits === 32 ? 0 : ++uids).padStart(digits, '0');
  const status = hdfs.status.bind(hdfs);
  hdfs.status = (uri) => status(uri) && { ...status(uri), modifiedAt: START };
}

/** Creates a resource, and gives the digests that its ledger has when its first host is chosen. */
export async function digestsOf(stage, plural, patch) {
  const { user, kubernetes, hdfs } = stage;
  removeChance(stage);
  for (const [kind, [name, data]] of Object.entries(SOURCES)) {
    // A source's version goes into a host's hash.
    kubernetes.apply(kind, { metadata: { namespace: NAMESPACE, name }, data }).metadata.resourceVersion = '1';
  }
  hdfs.create('/flink/1.20.3/opt/flink-python-1.20.3.jar', JAR, 0o644);
  hdfs.create('/flink/2.3.0/opt/flink-sql-gateway-2.3.0.jar', JAR, 0o644);
  if (patch.session) user.session(patch.session.name);
  if (plural === 'flinkjobs') user.job(NAME, patch);
  else user.session(NAME, patch);

  const ledger = () => user.get(plural, NAME).status?.ledger;
  const host = () => ledger()?.plan?.host ?? ledger()?.hosts[0];
  await stage.until(host);
  const { revisions, basis, plan } = ledger();
  return JSON.parse(
    JSON.stringify({ revisions: Object.keys(revisions), basis, terms: plan?.terms, host: host().origin?.hash }),
  );
}
