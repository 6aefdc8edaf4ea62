/** The certificate that all replicas serve with. They make it themselves, so neither cert-manager nor Helm has to. */
import { generateKeyPairSync } from 'node:crypto';
import { VERSION } from '../api/resource.ts';
import { SUBRESOURCES_GROUP } from '../api/subresources.ts';
import type { ApiServer } from '../kube/api-server.ts';
import { pathOf } from '../kube/collection.ts';
import { Conflict, type Core } from '../kube/store.ts';
import { certify } from '../runtime/certificates.ts';

export interface Identity {
  cert: string;
  key: string;
}

const API_SERVICE = pathOf(
  { apiVersion: 'apiregistration.k8s.io/v1', plural: 'apiservices' },
  undefined,
  `${VERSION}.${SUBRESOURCES_GROUP}`,
);

function newIdentity(host: string): Identity {
  const party = { name: 'flink-yarn self-service', key: generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey };
  const cert = certify(party, party, host).toString();
  return { cert, key: party.key.export({ type: 'pkcs8', format: 'pem' }).toString() };
}

/** From the Secret that is named like the Service. The first replica to find none makes it. */
export async function identityOf(core: Core, namespace: string, service: string): Promise<Identity> {
  const { entries } = (await core.read('Secret', namespace, service)) ?? {};
  if (entries)
    return { cert: new TextDecoder().decode(entries['tls.crt']), key: new TextDecoder().decode(entries['tls.key']) };
  const made = newIdentity(`${service}.${namespace}.svc`);
  try {
    await core.writeSecret(namespace, service, {
      entries: { 'tls.crt': Buffer.from(made.cert), 'tls.key': Buffer.from(made.key) },
    });
    return made;
  } catch (error) {
    if (error instanceof Conflict) return identityOf(core, namespace, service);
    throw error;
  }
}

/** Makes the API server trust the certificate. It writes only on a difference. */
export async function announce(api: ApiServer, { cert }: Identity): Promise<void> {
  const caBundle = Buffer.from(cert).toString('base64');
  const { spec } = await api.send<{ spec: { caBundle?: string } }>({ path: API_SERVICE });
  if (spec.caBundle !== caBundle) await api.send({ method: 'PATCH', path: API_SERVICE, body: { spec: { caBundle } } });
}
