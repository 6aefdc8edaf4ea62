/** The little of Java's key stores that a JobManager's TLS needs. */
import { createHash, type KeyObject, randomBytes } from 'node:crypto';
import { EncryptedData, EncryptedPrivateKeyInfo } from '@peculiar/asn1-pkcs8';
import { AsnConvert } from '@peculiar/asn1-schema';
import { AlgorithmIdentifier } from '@peculiar/asn1-x509';

/** The format insists on a password. What protects a store is that only the tenant's user can read it. */
export const STORE_PASSWORD = 'flink-yarn';
const PASSWORD = Buffer.from(STORE_PASSWORD, 'utf16le').swap16();

const [MAGIC, VERSION] = [0xfeed_feed, 2];
/** The way in which a JKS file masks a private key with the password. */
const KEY_PROTECTOR = new AlgorithmIdentifier({ algorithm: '1.3.6.1.4.1.42.2.17.1.1', parameters: null });

const unsigned = (value: number, bytes: number): Buffer =>
  Buffer.from(value.toString(16).padStart(2 * bytes, '0'), 'hex');
const sha1 = (...parts: Buffer[]): Buffer => createHash('sha1').update(Buffer.concat(parts)).digest();
const sized = (content: Buffer, bytes: number): Buffer => Buffer.concat([unsigned(content.length, bytes), content]);
const certificateField = (certificate: Buffer): Buffer =>
  Buffer.concat([sized(Buffer.from('X.509'), 2), sized(certificate, 4)]);

/** A JKS file. Each entry has a kind, an alias and a date before its content. */
function store(kind: number, entries: Buffer[]): Buffer {
  const content = Buffer.concat([
    unsigned(MAGIC, 4),
    unsigned(VERSION, 4),
    unsigned(entries.length, 4),
    ...entries.flatMap((entry, n) => [unsigned(kind, 4), sized(Buffer.from(String(n)), 2), unsigned(0, 8), entry]),
  ]);
  return Buffer.concat([content, sha1(PASSWORD, Buffer.from('Mighty Aphrodite'), content)]);
}

export const trustStore = (certificates: Buffer[]): Buffer => store(2, certificates.map(certificateField));

export function keyStore(key: KeyObject, certificate: Buffer): Buffer {
  const plain = key.export({ type: 'pkcs8', format: 'der' });
  const salt = randomBytes(20);
  let pad: Buffer = salt;
  const masked = plain.map((byte, at) => {
    if (at % 20 === 0) pad = sha1(PASSWORD, pad);
    return byte ^ pad.readUInt8(at % 20);
  });
  const encryptedData = new EncryptedData(Buffer.concat([salt, masked, sha1(PASSWORD, plain)]));
  const info = new EncryptedPrivateKeyInfo({ encryptionAlgorithm: KEY_PROTECTOR, encryptedData });
  const sealed = Buffer.from(AsnConvert.serialize(info));
  return store(1, [Buffer.concat([sized(sealed, 4), unsigned(1, 4), certificateField(certificate)])]);
}
