import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { killDaemon, logFile } from '../../sandbox/daemons.ts';
import { eventually } from '../../sandbox/eventually.ts';
import { addKeytab, kadmin, keytabOf, krb5Conf, REALM, startKdc } from '../../sandbox/kdc.ts';
import { freeAddress } from '../../sandbox/ports.ts';
import { Negotiator } from '../../src/hadoop/kerberos/negotiator.ts';
import { Refused, Unreachable } from '../../src/runtime/problem.ts';
import { useSilentKdc } from '../support/security.ts';
import { ManualClock } from '../unit/manual-clock.ts';

describe('tickets from a real KDC', function () {
  this.timeout(300_000);
  const silent = useSilentKdc();
  const negotiators = [];
  let home;
  let realm;

  function negotiator(principal, { keytab = principal, conf, clock } = {}) {
    const login = {
      principal,
      keytab: readFileSync(keytabOf(realm, keytab)),
      krb5Conf: conf ?? readFileSync(realm.krb5Conf, 'utf8'),
    };
    negotiators.push(new Negotiator(login, clock));
    return negotiators.at(-1);
  }

  const ticketsOf = (user) =>
    readFileSync(logFile(home, 'kdc'), 'utf8')
      .split('\n')
      .filter((line) => line.includes('ISSUE') && line.includes(` ${user}@${REALM} for HTTP/localhost`)).length;

  before(async () => {
    home = { id: randomUUID(), dir: mkdtempSync(join(tmpdir(), 'flink-yarn-kdc-')) };
    for (const folder of ['data', 'logs']) mkdirSync(join(home.dir, folder));
    realm = await startKdc(home);
    await addKeytab(realm, 'web', ['HTTP/localhost']);
    for (const user of ['orders', 'billing']) await addKeytab(realm, user, [user]);
    await addKeytab(realm, 'brief', ['brief'], 2);
  });
  afterEach(() => {
    for (const each of negotiators.splice(0)) each.close();
  });
  after(async () => {
    await killDaemon(home, 'kdc');
    rmSync(home.dir, { recursive: true });
  });

  it('serve several principals at once, with a new token each time and one ticket each', async () => {
    const both = [negotiator('orders'), negotiator('billing')];
    const tokens = await Promise.all(Array.from({ length: 100 }, (_, n) => both[n % 2].authorization('localhost')));
    assert.equal(new Set(tokens).size, 100);
    for (const token of tokens) assert.match(token, /^Negotiate YII[\w+/]{400,}=*$/);
    assert.deepEqual([ticketsOf('orders'), ticketsOf('billing')], [1, 1]);
  });

  it('are replaced as they expire', async () => {
    const brief = negotiator('brief');
    await brief.authorization('localhost');
    const [before, expiry] = [ticketsOf('brief'), Date.now() + 3000];
    await eventually(() => Date.now() > expiry);
    await brief.authorization('localhost');
    assert.ok(ticketsOf('brief') > before);
  });

  it("are refused to another user's keytab, even while the right one is in use", async () => {
    await negotiator('orders').authorization('localhost');
    await assert.rejects(negotiator('orders', { keytab: 'billing' }).authorization('localhost'), {
      constructor: Refused,
      reason: 'KerberosRefused',
      message: /orders/,
    });
  });

  it('are asked for once with a stale keytab, which locks no account', async () => {
    await addKeytab(realm, 'stale', ['rotated']);
    const policy = ['addpol -maxfailure 5 lockout', 'modprinc -policy lockout +requires_preauth rotated'];
    await kadmin(realm, [...policy, `ktadd -k ${keytabOf(realm, 'rotated')} rotated`]);
    const failures = async () =>
      Number(/Failed password attempts: (\d+)/.exec(await kadmin(realm, ['getprinc rotated']))[1]);
    const clock = new ManualClock();
    async function tryOften() {
      const stale = negotiator('rotated', { keytab: 'stale', clock });
      const refused = () => assert.rejects(stale.authorization('localhost'), { message: /refused the keytab/ });
      await Promise.all(Array.from({ length: 10 }, refused));
    }
    await tryOften();
    const once = await failures();
    await tryOften();
    assert.deepEqual([once, await failures()], [1, 1]);
    await clock.advance(5 * 60_000);
    await tryOften();
    assert.equal(await failures(), 2);
    assert.match(await negotiator('rotated').authorization('localhost'), /^Negotiate /);
  });

  it('are refused for a host that the KDC does not know, by name', async () => {
    await assert.rejects(negotiator('orders').authorization('127.0.0.1'), {
      reason: 'KerberosRefused',
      message: /HTTP\/127\.0\.0\.1.*not found in Kerberos database/,
    });
  });

  it('are out of reach, not refused, while the KDC is down', async () => {
    await assert.rejects(negotiator('orders', { conf: krb5Conf(await freeAddress()) }).authorization('localhost'), {
      constructor: Unreachable,
      reason: 'KdcUnreachable',
    });
  });

  it("come for one tenant while others' KDC is silent", async () => {
    const clock = new ManualClock();
    // As many as Node has threads for its file system calls.
    const stuck = Array.from({ length: 4 }, () =>
      negotiator('billing', { conf: krb5Conf(silent.address), clock })
        .authorization('localhost')
        .catch((error) => error),
    );
    await eventually(() => silent.callers.length >= 4);
    await readFile(realm.krb5Conf);
    assert.match(await negotiator('orders').authorization('localhost'), /^Negotiate /);
    await clock.advance(20_000);
    for (const error of await Promise.all(stuck)) assert.match(error.message, /no KDC answered within 20 s/);
  });
});
