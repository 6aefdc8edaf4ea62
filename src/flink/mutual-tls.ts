/**
 * Mutual TLS between the operator and one tenant's JobManagers. A tenant can read whatever its containers get, so they
 * never get the operator's key: with that, one tenant could submit jars to another's cluster.
 */
import { createECDH, createHmac, createPrivateKey, generateKeyPairSync, X509Certificate } from 'node:crypto';
import type { HttpOptions } from '../runtime/http.ts';
import { digest } from '../runtime/ids.ts';
import { certify, type Party } from '../runtime/certificates.ts';
import { keyStore, STORE_PASSWORD, trustStore } from './key-stores.ts';
import type { Settings } from './flink.ts';
import { type OperatorKey, tagOf } from './keyring.ts';

export interface RestTls {
  /** The operator's, which no JobManager gets. */
  key?: OperatorKey;
  /** For the application, so that it is known which key to call it with. */
  tag: string;
  /** For a JobManager's working directory, by name. */
  files: Record<string, Uint8Array>;
  settings: Settings;
  /** Changes when a new JobManager would trust, or be trusted, differently. */
  version: string;
}

/** Nobody knows a JobManager's node before YARN has placed it, so all of a tenant's have this name. */
const SERVER_NAME = 'jobmanager.flinkyarn.io';
const CURVE = 'prime256v1';
const KEY_STORE = 'flink-yarn-keys.jks';
const TRUST_STORE = 'flink-yarn-trust.jks';

export const REST_TLS_SETTINGS: Settings = {
  'security.ssl.rest.enabled': 'true',
  'security.ssl.rest.authentication-enabled': 'true',
  'security.ssl.rest.keystore': KEY_STORE,
  'security.ssl.rest.keystore-password': STORE_PASSWORD,
  'security.ssl.rest.key-password': STORE_PASSWORD,
  'security.ssl.rest.truststore': TRUST_STORE,
  'security.ssl.rest.truststore-password': STORE_PASSWORD,
  // Flink's own connections share these two options, and may have RSA keys.
  'security.ssl.protocol': 'TLSv1.2',
  'security.ssl.algorithms': 'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256',
};

/** Derived from the operator's key, so that every operator process has the same one and none has to keep it. */
function authorityFor(user: string, operatorKey: string): Party {
  const secret = createPrivateKey(operatorKey).export({ type: 'pkcs8', format: 'der' });
  const scalar = createHmac('sha256', secret).update(`JobManagers of ${user}`).digest();
  const pair = createECDH(CURVE);
  pair.setPrivateKey(scalar);
  const point = pair.getPublicKey();
  const [d, x, y] = [scalar, point.subarray(1, 33), point.subarray(33)].map((part) => part.toString('base64url'));
  return { name: 'flink-yarn', key: createPrivateKey({ format: 'jwk', key: { kty: 'EC', crv: 'P-256', d, x, y } }) };
}

/** How to call the JobManagers that were launched with a key. Under one authority, they admit the newer certificate too. */
export function clientTls(user: string, launched: OperatorKey, current = launched): NonNullable<HttpOptions['tls']> {
  const authority = authorityFor(user, launched.key);
  const { cert, key } = launched.ca !== undefined && launched.ca === current.ca ? current : launched;
  return { cert, key, ca: certify(authority, authority).toString(), servername: SERVER_NAME };
}

/** JobManagers admit the clients that `ca` vouches for or, without it, `cert` alone. */
export function restTls(user: string, current: OperatorKey): RestTls {
  const { cert, key, ca } = current;
  const authority = authorityFor(user, key);
  const root = certify(authority, authority);
  const server = { name: SERVER_NAME, key: generateKeyPairSync('ec', { namedCurve: CURVE }).privateKey };
  const admitted = (ca?.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [cert]).map(
    (pem) => new X509Certificate(pem),
  );
  return {
    key: current,
    tag: tagOf(current),
    files: {
      [KEY_STORE]: keyStore(server.key, certify(server, authority).raw),
      [TRUST_STORE]: trustStore(admitted.map(({ raw }) => raw)),
    },
    settings: REST_TLS_SETTINGS,
    version: digest([root.publicKey.export({ format: 'jwk' }), admitted.map(({ fingerprint256 }) => fingerprint256)]),
  };
}
