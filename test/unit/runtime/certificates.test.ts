import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { certify } from '../../../src/runtime/certificates.ts';

const party = (name) => ({ name, key: generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey });

describe('a certificate', () => {
  const [authority, server] = [party('authority'), party('server')];
  const root = certify(authority, authority);

  it("is signed by its issuer, holds its subject's key, never ends, and can vouch for no other", () => {
    const issued = certify(server, authority);
    assert.ok(issued.checkIssued(root) && issued.verify(root.publicKey) && issued.checkPrivateKey(server.key));
    assert.deepEqual(
      [issued.subject, issued.validFrom, issued.validTo, issued.ca],
      ['CN=server', 'Jan  1 00:00:00 2000 GMT', 'Dec 31 23:59:59 9999 GMT', false],
    );
  });

  it('names a host, also the longest that a Service can have', () => {
    const host = `${'s'.repeat(63)}.${'n'.repeat(63)}.svc`;
    assert.equal(certify(server, server, host).subjectAltName, `DNS:${host}`);
  });
});
