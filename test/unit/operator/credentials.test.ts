import assert from 'node:assert/strict';
import { Secret } from '../../../src/operator/credentials.ts';

function secretOf(texts) {
  const entries = Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, Buffer.from(text)]));
  return Secret.read(
    { read: async () => ({ version: '1', entries }) },
    { namespace: 'system', name: 'login' },
    'a field',
  );
}

describe("a YarnCluster's Secret", () => {
  it('gives the same login however its files were saved', async () => {
    const saved = await secretOf({ username: '\ufeffdeploy \r\n', password: '\ufeffopen sesame\r\n' });
    assert.equal(saved.authorization(), `Basic ${btoa('deploy:open sesame')}`);
    assert.equal((await secretOf({ token: ' abc.def\n' })).authorization(), 'Bearer abc.def');
  });

  const faults = {
    'no password': [{ username: 'hunter2' }, (each) => each.authorization(), /no key password\. Its keys: username/],
    'a token of two lines': [{ token: 'hunter2\nX: y' }, (each) => each.authorization(), /not one word/],
    'a keytab in base64': [{ keytab: 'BQIhunter2' }, (each) => each.keytab('keytab'), /base64 twice/],
    'an authority that is no PEM': [{ 'ca.crt': 'hunter2' }, (each) => each.tls(), /ca\.crt that is not/],
    'an authority under another name': [{ 'ca.pem': 'hunter2' }, (each) => each.tls(), /no key ca\.crt.*ca\.pem/],
  };
  for (const [fault, [entries, use, words]] of Object.entries(faults)) {
    it(`is refused for ${fault}, by name and without its value`, async () => {
      const secret = await secretOf(entries);
      assert.throws(
        () => use(secret),
        ({ reason, message }) =>
          reason === 'InvalidSecret' &&
          words.test(message) &&
          /system\/login/.test(message) &&
          !/hunter2/.test(message),
      );
    });
  }
});
