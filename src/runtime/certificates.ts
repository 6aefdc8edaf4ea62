/** Issues X.509 certificates, which Node can read but not write. */
import { createPublicKey, type KeyObject, randomBytes, sign, X509Certificate } from 'node:crypto';
import { AsnConvert, OctetString } from '@peculiar/asn1-schema';
import * as x509 from '@peculiar/asn1-x509';

/** A name and its private key, on an elliptic curve. */
export interface Party {
  name: string;
  key: KeyObject;
}

const COMMON_NAME = '2.5.4.3';
const ECDSA_WITH_SHA256 = new x509.AlgorithmIdentifier({ algorithm: '1.2.840.10045.4.3.2' });
/** A JobManager cannot be given a new certificate while it runs, so its own never ends. */
const ALWAYS = new x509.Validity({
  notBefore: new Date('2000-01-01T00:00:00Z'),
  notAfter: new Date('9999-12-31T23:59:59Z'),
});

function nameOf({ name }: Party): x509.Name {
  const value = new x509.AttributeValue({ utf8String: name });
  return new x509.Name([
    new x509.RelativeDistinguishedName([new x509.AttributeTypeAndValue({ type: COMMON_NAME, value })]),
  ]);
}

function alternativeName(host: string): x509.Extension {
  const names = new x509.SubjectAlternativeName([new x509.GeneralName({ dNSName: host })]);
  return new x509.Extension({
    extnID: x509.id_ce_subjectAltName,
    extnValue: new OctetString(AsnConvert.serialize(names)),
  });
}

/** The certificate is of version 1 unless it names a host. Unless it is a trusted root, it can vouch for no other. */
export function certify(subject: Party, issuer: Party, host?: string): X509Certificate {
  const publicKey = createPublicKey(subject.key).export({ type: 'spki', format: 'der' });
  const tbsCertificate = new x509.TBSCertificate({
    // The first byte keeps the number positive.
    serialNumber: Uint8Array.of(1, ...randomBytes(15)).buffer,
    signature: ECDSA_WITH_SHA256,
    issuer: nameOf(issuer),
    validity: ALWAYS,
    subject: nameOf(subject),
    subjectPublicKeyInfo: AsnConvert.parse(publicKey, x509.SubjectPublicKeyInfo),
    ...(host && { version: x509.Version.v3, extensions: new x509.Extensions([alternativeName(host)]) }),
  });
  const signature = sign('sha256', Buffer.from(AsnConvert.serialize(tbsCertificate)), issuer.key);
  const certificate = new x509.Certificate({
    tbsCertificate,
    signatureAlgorithm: ECDSA_WITH_SHA256,
    signatureValue: Uint8Array.from(signature).buffer,
  });
  return new X509Certificate(Buffer.from(AsnConvert.serialize(certificate)));
}
