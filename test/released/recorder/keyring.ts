/** The keyring's Secret, and what the JobManagers that were launched with each of its keys have. */
import crypto, { X509Certificate } from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import { mock } from 'node:test';
import { keepKeyring } from '../../../src/controllers/cluster/keyring.ts';
import { keyringIn } from '../../../src/flink/keyring.ts';
import { restTls } from '../../../src/flink/mutual-tls.ts';
import { START } from '../../sim/clock.ts';

const USER = 'flink';

/** In a JKS file with one certificate, that stands between its type and length, and the file's SHA-1. */
const certificateIn = (store) => new X509Certificate(store.subarray(store.indexOf('X.509') + 9, -20)).toString();

function jobManagerOf(key) {
  const generating = mock.method(crypto, 'generateKeyPairSync');
  syncBuiltinESMExports();
  const { tag, version, files } = restTls(USER, key);
  return {
    user: USER,
    tag,
    version,
    key: generating.mock.calls[0].result.privateKey.export({ type: 'pkcs8', format: 'pem' }),
    cert: certificateIn(files['flink-yarn-keys.jks']),
    ca: certificateIn(files['flink-yarn-trust.jks']),
  };
}

/** A managed key, which is then replaced once. */
export async function keyringAfterRotation() {
  let secret;
  const context = {
    ownNamespace: 'operator',
    clock: { now: () => START },
    core: { read: async () => secret, writeSecret: async (_namespace, _name, written) => (secret = written) },
    tenants: { get: async () => ({ yarn: { liveApplications: async () => [] } }) },
  };
  let status;
  for (const keyNonce of [undefined, 1]) {
    const spec = { flinkRest: { managedTls: true, keyNonce }, tenants: [{ user: USER, namespaces: ['*'] }] };
    status = { flinkRest: await keepKeyring(context, { metadata: { name: 'default' }, spec, status }) };
  }
  const jobManagers = keyringIn(secret.entries, 'default').map(jobManagerOf);
  return { entry: String(secret.entries.default), status, jobManagers };
}
