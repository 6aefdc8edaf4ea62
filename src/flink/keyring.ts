/**
 * The keys with which the operator calls one YarnCluster's JobManagers. A JobManager trusts the key that it was launched
 * with for life, so a key that has been replaced is kept for as long as any application needs it. All pure, but `newKey`.
 */
import { createPublicKey, generateKeyPairSync } from 'node:crypto';
import { z } from 'zod';
import { MINUTE } from '../runtime/clock.ts';
import { digest } from '../runtime/ids.ts';
import { Refused } from '../runtime/problem.ts';
import { certify } from '../runtime/certificates.ts';

/** `cert`, `key` and `ca` are in PEM. */
const operatorKey = z.object({
  cert: z.string(),
  key: z.string(),
  ca: z.string().optional(),
  /** Of one that the operator has made: the keyNonce that it was made for. */
  nonce: z.number().optional(),
  replacedAt: z.number().optional(),
});
export type OperatorKey = z.output<typeof operatorKey>;

/** The newest first. */
export type Keyring = OperatorKey[];

/** The Secret has an entry for each YarnCluster. */
export function keyringIn(entries: Record<string, Uint8Array> | undefined, cluster: string): Keyring {
  if (!entries || !Object.hasOwn(entries, cluster)) return [];
  try {
    return z.array(operatorKey).parse(JSON.parse(new TextDecoder().decode(entries[cluster])));
  } catch {
    throw new Refused('InvalidSecret', `The operator's keyring has an entry ${cluster} that cannot be read.`);
  }
}

/** A certificate that is renewed under the same authority, for the same key, keeps its id. */
export const idOf = ({ cert, key, ca }: OperatorKey): string =>
  digest([createPublicKey(key).export({ format: 'jwk' }), ca ?? cert]);

/** Marks an application whose JobManager speaks TLS, whatever the YarnCluster has said since. */
export const TLS_TAG = 'flinkyarn-tls';

export const tagOf = (key: OperatorKey): string => `${TLS_TAG}:${idOf(key)}`;

/** The first release named no key in the tag. Its applications have the first key that the keyring got. */
export const tagsOf = (keyring: Keyring, key: OperatorKey): string[] =>
  key === keyring.at(-1) ? [tagOf(key), TLS_TAG] : [tagOf(key)];

export function newKey(nonce: number): OperatorKey {
  const party = {
    name: 'flink-yarn-operator',
    key: generateKeyPairSync('ec', { namedCurve: 'prime256v1' }).privateKey,
  };
  const cert = certify(party, party).toString();
  return { cert, key: party.key.export({ type: 'pkcs8', format: 'pem' }).toString(), nonce };
}

export const managedKey = (keyring: Keyring, nonce = 0): OperatorKey | undefined =>
  keyring.find((key) => key.nonce === nonce && key.replacedAt === undefined);

/** With `current` in the place of the key that was. One that comes back keeps its place in the order. */
export function withCurrent(keyring: Keyring, current: OperatorKey | undefined, now: number): Keyring {
  const id = current && idOf(current);
  const known = keyring.map((key) =>
    current && idOf(key) === id ? current : { ...key, replacedAt: key.replacedAt ?? now },
  );
  return !current || known.includes(current) ? known : [current, ...known];
}

/** Longer than a launch can be under way. */
const KEPT_AT_LEAST = 15 * MINUTE;

export const usersOf = (keyring: Keyring, key: OperatorKey, liveTags: string[]): number => {
  const tags = tagsOf(keyring, key);
  return liveTags.filter((tag) => tags.includes(tag)).length;
};

/** `liveTags` are those of all applications that have not ended. */
export const withoutUnused = (keyring: Keyring, liveTags: string[], now: number): Keyring =>
  keyring.filter((key) => now < (key.replacedAt ?? now) + KEPT_AT_LEAST || usersOf(keyring, key, liveTags) > 0);
